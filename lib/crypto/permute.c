#include "crypto/permute.h"

#include <sodium.h>
#include <string.h>

/* Fisher and Yates, inside out. A draw of 128 bits leaves no bias that could ever be seen. */
void sp_permute(void *out, const void *in, size_t rows, size_t size, const uint8_t key[SP_SEED_BYTES])
{
    sp_generator generator = {.seed.cipher = SP_CHACHA20};
    sp_uint draws[256];
    uint8_t *to = out;
    memcpy(generator.seed.bytes, key, SP_SEED_BYTES);
    for (size_t row = 0; row < rows; row++) {
        if (row % 256 == 0)
            sp_generator_next(&generator, sp_ring_of(128), draws, 256);
        const size_t place = (size_t)(draws[row % 256] % (row + 1));
        memmove(to + row * size, to + place * size, size);
        memcpy(to + place * size, (const uint8_t *)in + row * size, size);
    }
    sodium_memzero(&generator, sizeof generator);
    sodium_memzero(draws, sizeof draws);
}
