#include "base/pool.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct sp_pool_block {
    struct sp_pool_block *older;
    max_align_t data[];
};

void *sp_pool_alloc(sp_pool *pool, size_t count, size_t size)
{
    if (size && count > SIZE_MAX / 2 / size)
        return NULL;
    struct sp_pool_block *block = calloc(1, sizeof *block + count * size);
    if (!block)
        return NULL;
    block->older = pool->newest;
    pool->newest = block;
    return block->data;
}

char *sp_pool_text(sp_pool *pool, const char *text, size_t length)
{
    char *copy = sp_pool_alloc(pool, length + 1, 1);
    if (copy && length)
        memcpy(copy, text, length);
    return copy;
}

void sp_pool_free(sp_pool *pool)
{
    while (pool->newest) {
        struct sp_pool_block *block = pool->newest;
        pool->newest = block->older;
        free(block);
    }
}
