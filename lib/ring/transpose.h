/* Transposes several squares of 64 by 64 bits side by side, which the compiler turns into vector code. */
#ifndef SP_RING_TRANSPOSE_H
#define SP_RING_TRANSPOSE_H

#include <stdint.h>

enum { SP_BIT_SQUARES = 4 };

typedef uint64_t sp_bit_row __attribute__((vector_size(8 * SP_BIT_SQUARES)));
typedef sp_bit_row sp_bit_squares[64];

/* Always inlined, so that it is compiled for its caller's instruction set. */
__attribute__((always_inline)) static inline void sp_bit_squares_transpose(sp_bit_squares rows)
{
    uint64_t mask = UINT32_MAX;
    for (unsigned half = 32; half; half /= 2, mask ^= mask << half)
        for (unsigned block = 0; block < 64; block += 2 * half)
            for (unsigned row = block; row < block + half; row++) {
                sp_bit_row swapped = ((rows[row] >> half) ^ rows[row + half]) & mask;
                rows[row] ^= swapped << half;
                rows[row + half] ^= swapped;
            }
}

#endif
