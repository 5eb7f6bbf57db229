/* Memory that is freed all at once, so that headers and their strings can be copied shallowly. */
#ifndef SP_BASE_POOL_H
#define SP_BASE_POOL_H

#include <stddef.h>

typedef struct {
    struct sp_pool_block *newest;
} sp_pool;

/* Zeroed room for `count` items; NULL when memory runs out. */
void *sp_pool_alloc(sp_pool *pool, size_t count, size_t size);
/* A terminated copy of `length` bytes; NULL when memory runs out. */
char *sp_pool_text(sp_pool *pool, const char *text, size_t length);
void sp_pool_free(sp_pool *pool);

#endif
