/* Uniformly random orders, from a key. */
#ifndef SP_CRYPTO_PERMUTE_H
#define SP_CRYPTO_PERMUTE_H

#include "crypto/generator.h"

/* Copies `rows` rows of `size` bytes in the order that the key stands for. Its memory accesses follow that
 * order. */
void sp_permute(void *out, const void *in, size_t rows, size_t size, const uint8_t key[SP_SEED_BYTES]);

#endif
