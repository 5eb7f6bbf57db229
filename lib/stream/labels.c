#include "stream/labels.h"

#include <string.h>

typedef struct {
    const char *text; /* NULL in a free slot */
    size_t length, code;
} slot;

/* Open addressing, at most a quarter full. Labels that differ only in case share a run of slots. */
struct sp_labels {
    size_t mask;
    slot slots[];
};

static size_t hash_folded(const char *text, size_t length)
{
    size_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = hash * 33 + ((uint8_t)text[i] | 0x20U);
    return hash * 0x9e3779b97f4a7c15U >> 32;
}

bool sp_labels_index(const sp_labels **labels, const sp_column *column, sp_pool *pool, sp_error *err)
{
    size_t size = (size_t)4 << sp_bit_length(column->label_count);
    sp_labels *index = sp_pool_alloc(pool, 1, sizeof *index + size * sizeof(slot));
    if (!index)
        return sp_fail_memory(err);
    index->mask = size - 1;
    for (size_t code = 0; code < column->label_count; code++) {
        const char *text = column->labels[code];
        size_t at = hash_folded(text, strlen(text)) & index->mask;
        for (; index->slots[at].text; at = (at + 1) & index->mask)
            if (strcmp(index->slots[at].text, text) == 0)
                return sp_fail(err, EX_USAGE, "--category lists '%s' twice; keep one", text);
        index->slots[at] = (slot){text, strlen(text), code};
    }
    *labels = index;
    return true;
}

bool sp_labels_find(const sp_labels *labels, sp_cell cell, size_t *code)
{
    size_t loose = 0;
    for (size_t at = hash_folded(cell.text, cell.length);; at++) {
        const slot *label = &labels->slots[at & labels->mask];
        if (!label->text)
            return loose == 1;
        if (label->length != cell.length)
            continue;
        bool exact = memcmp(label->text, cell.text, cell.length) == 0;
        if (exact || strncasecmp(label->text, cell.text, cell.length) == 0) {
            *code = label->code;
            loose++;
        }
        if (exact)
            return true;
    }
}
