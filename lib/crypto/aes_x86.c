#include "crypto/aes.h"

#ifdef __x86_64__
#include <immintrin.h>

/* Enough independent blocks to hide the latency of a round. */
enum { IN_FLIGHT = 8 };

__attribute__((target("aes"))) void sp_aes_counter_ni(const sp_aes_key *key, uint64_t stream, uint64_t first,
                                                      uint8_t *out, size_t blocks)
{
    const __m128i *round = (const __m128i *)key->round;
    __m128i counter = _mm_set_epi64x((long long)stream, (long long)first);
    for (size_t done = 0; done < blocks; done += IN_FLIGHT) {
        __m128i state[IN_FLIGHT];
        for (size_t i = 0; i < IN_FLIGHT; i++) {
            state[i] = _mm_xor_si128(counter, _mm_loadu_si128(round));
            counter = _mm_add_epi64(counter, _mm_set_epi64x(0, 1));
        }
        for (size_t r = 1; r < SP_AES_ROUNDS; r++)
            for (size_t i = 0; i < IN_FLIGHT; i++)
                state[i] = _mm_aesenc_si128(state[i], _mm_loadu_si128(round + r));
        for (size_t i = 0; i < IN_FLIGHT; i++)
            if (done + i < blocks)
                _mm_storeu_si128((__m128i *)out + done + i,
                                 _mm_aesenclast_si128(state[i], _mm_loadu_si128(round + SP_AES_ROUNDS)));
    }
}

__attribute__((target("aes,avx2,vaes"))) void sp_aes_counter_vaes(const sp_aes_key *key, uint64_t stream,
                                                                  uint64_t first, uint8_t *out, size_t blocks)
{
    __m256i round[SP_AES_ROUNDS + 1];
    for (size_t r = 0; r <= SP_AES_ROUNDS; r++)
        round[r] = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)key->round[r]));
    const uint64_t second = first + 1;
    __m256i counters =
        _mm256_set_epi64x((long long)stream, (long long)second, (long long)stream, (long long)first);
    size_t done = 0;
    for (; done + 2 * IN_FLIGHT <= blocks; done += 2 * IN_FLIGHT) {
        __m256i pairs[IN_FLIGHT];
        for (size_t i = 0; i < IN_FLIGHT; i++) {
            pairs[i] = _mm256_xor_si256(counters, round[0]);
            counters = _mm256_add_epi64(counters, _mm256_set_epi64x(0, 2, 0, 2));
        }
        for (size_t r = 1; r < SP_AES_ROUNDS; r++)
            for (size_t i = 0; i < IN_FLIGHT; i++)
                pairs[i] = _mm256_aesenc_epi128(pairs[i], round[r]);
        for (size_t i = 0; i < IN_FLIGHT; i++)
            _mm256_storeu_si256((__m256i *)(out + done * SP_AES_BLOCK) + i,
                                _mm256_aesenclast_epi128(pairs[i], round[SP_AES_ROUNDS]));
    }
    _mm256_zeroupper();
    sp_aes_counter_ni(key, stream, first + done, out + done * SP_AES_BLOCK, blocks - done);
}
#endif
