/*
 * The floor for the "mul" workload: what this machine needs for N secret
 * fixed-point products when nothing but the protocol runs. Two parties and a
 * dealer are three processes on socket pairs. There is no framing, checksum,
 * encryption or pipe between steps, and the keys are fixed: it is a yardstick,
 * not a model for the product. Every result is checked. Needs x86 AES-NI.
 *
 *   cc -O3 -march=native floor.c -o floor && ./floor 10000000
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <immintrin.h>

typedef uint64_t u64;
enum { BATCH = 4096, FRAC = 16 };
typedef struct {
    __m128i key[11];
    u64 counter;
} prg;

/* AES-128's ten rounds in counter mode; the round keys are arbitrary. */
static prg prg_new(u64 seed)
{
    prg g = {.counter = 0};
    for (u64 i = 0; i < 11; i++)
        g.key[i] = _mm_set_epi64x((int64_t)(seed * 0x9e3779b97f4a7c15 + i),
                                  (int64_t)((seed + i) * 0xbf58476d1ce4e5b9));
    return g;
}

__attribute__((target("aes"))) static void prg_fill(prg *g, u64 *out)
{
    for (int at = 0; at < BATCH; at += 16) {
        __m128i b[8];
        for (int j = 0; j < 8; j++)
            b[j] = _mm_xor_si128(_mm_set_epi64x(0, (int64_t)g->counter + j), g->key[0]);
        g->counter += 8;
        for (int r = 1; r < 10; r++)
            for (int j = 0; j < 8; j++)
                b[j] = _mm_aesenc_si128(b[j], g->key[r]);
        for (int j = 0; j < 8; j++)
            _mm_storeu_si128((__m128i *)(out + at) + j, _mm_aesenclast_si128(b[j], g->key[10]));
    }
}

static void put(int fd, const void *p, size_t n)
{
    for (ssize_t k = 0; n; p = (const char *)p + k, n -= (size_t)k) {
        k = write(fd, p, n);
        if (k <= 0)
            exit(2);
    }
}

static void get(int fd, void *p, size_t n)
{
    for (ssize_t k = 0; n; p = (char *)p + k, n -= (size_t)k) {
        k = read(fd, p, n);
        if (k <= 0)
            exit(2);
    }
}

static void open_values(int peer, u64 *v, size_t count)
{
    static u64 theirs[2 * BATCH];
    put(peer, v, count * sizeof *v);
    get(peer, theirs, count * sizeof *v);
    for (size_t i = 0; i < count; i++)
        v[i] += theirs[i];
}

/* Inputs within +-128, a function of the position so that party 0 can check. */
static int64_t input(u64 i, u64 which)
{
    return (int64_t)((2 * i + which) * 0x9e3779b97f4a7c15) >> 40;
}

/* A triple (A, B, C) and a truncation mask R with its middle bits and top bit. */
enum { A, B, R, C, MID, TOP, PARTS };
static u64 m[PARTS][BATCH], other[C][BATCH];

static void dealer(int to_last, long batches)
{
    prg g0 = prg_new(1), g1 = prg_new(2);
    while (batches--) {
        for (int p = 0; p < PARTS; p++)
            prg_fill(&g0, m[p]);
        for (int p = 0; p < C; p++)
            prg_fill(&g1, other[p]);
        for (int i = 0; i < BATCH; i++) {
            u64 r = m[R][i] + other[R][i];
            m[C][i] = (m[A][i] + other[A][i]) * (m[B][i] + other[B][i]) - m[C][i];
            m[MID][i] = ((r << 1) >> (FRAC + 1)) - m[MID][i];
            m[TOP][i] = (r >> 63) - m[TOP][i];
        }
        put(to_last, m[C], 3 * sizeof m[C]);
    }
}

static long party(int me, int peer, int from_dealer, long batches)
{
    static u64 x[2 * BATCH], z[BATCH], theirs[BATCH];
    prg g = prg_new(1 + (u64)me), pair = prg_new(3);
    u64 first = me == 0 ? ~(u64)0 : 0;
    long wrong = 0;
    for (u64 base = 0; batches--; base += BATCH) {
        for (int p = 0; p < (me ? C : PARTS); p++)
            prg_fill(&g, m[p]);
        if (me)
            get(from_dealer, m[C], 3 * sizeof m[C]);
        for (int k = 0; k < 2; k++) {
            u64 *v = x + k * BATCH;
            prg_fill(&pair, v);
            for (u64 i = 0; i < BATCH; i++)
                v[i] = (k == me ? (u64)input(base + i, (u64)k) - v[i] : v[i]) - m[k][i];
        }
        open_values(peer, x, 2 * BATCH);
        for (int i = 0; i < BATCH; i++) {
            u64 d = x[i], e = x[BATCH + i];
            z[i] = m[C][i] + d * m[B][i] + e * m[A][i] + (first & (d * e + (1ULL << 62))) + m[R][i];
        }
        open_values(peer, z, BATCH);
        for (int i = 0; i < BATCH; i++) {
            u64 top = z[i] >> 63, carry = (first & top) + (1 - 2 * top) * m[TOP][i];
            z[i] = (first & (((z[i] << 1) >> (FRAC + 1)) - (1ULL << (62 - FRAC)))) - m[MID][i] +
                   (carry << (63 - FRAC));
        }
        if (me) {
            put(peer, z, sizeof z);
            continue;
        }
        get(peer, theirs, sizeof theirs);
        for (u64 i = 0; i < BATCH; i++)
            wrong += z[i] + theirs[i] - (u64)(input(base + i, 0) * input(base + i, 1) >> FRAC) > 1;
    }
    return wrong;
}

int main(int argc, char **argv)
{
    long batches = ((argc > 1 ? strtol(argv[1], NULL, 10) : 10000000) + BATCH - 1) / BATCH;
    int peers[2], deal[2];
    struct timespec t0, t1;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, peers) || socketpair(AF_UNIX, SOCK_STREAM, 0, deal))
        return 2;
    clock_gettime(CLOCK_MONOTONIC, &t0);
    if (fork() == 0)
        dealer(deal[0], batches), _exit(0);
    if (fork() == 0)
        party(1, peers[1], deal[1], batches), _exit(0);
    long wrong = party(0, peers[0], -1, batches);
    while (wait(NULL) > 0) {
    }
    clock_gettime(CLOCK_MONOTONIC, &t1);
    printf("%ld products, %ld wrong, %.3f s\n", batches * BATCH, wrong,
           (double)(t1.tv_sec - t0.tv_sec) + 1e-9 * (double)(t1.tv_nsec - t0.tv_nsec));
    return wrong != 0;
}
