/*
 * A string lies in one cell of each of three parts. A cell sums, modulo a prime, the clients that have its
 * strings, their occurrences, and for each such client a hash of the string and its bytes, three to a number.
 */
#include "fed/sketch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "crypto/digest.h"
#include "fed/bundle.h"
#include "stream/printer.h"

#define PRIME ((uint64_t)INT32_MAX)

enum { CLIENTS, COUNT, CHECK, KEY };
enum { PARTS = 3, CHUNK = 3, MAX_BYTES = 255, MAX_CAPACITY = 1 << 20, MAX_DISTINCT = 1 << 21 };

typedef struct {
    uint64_t *cells;
    size_t part, width; /* cells in a part, and numbers in a cell */
} table;

typedef struct {
    const char *text;
    uint64_t clients, count;
} tally;

typedef struct {
    uint64_t places[PARTS], check;
} hashes;

static hashes hash(const table *t, const char *text)
{
    hashes h;
    sp_digest digest;
    sp_digest_start(&digest, "sketch");
    sp_digest_text(&digest, text);
    sp_digest_finish(&digest, (uint8_t *)&h, sizeof h);
    for (size_t part = 0; part < PARTS; part++)
        h.places[part] = part * t->part + h.places[part] % t->part;
    h.check %= PRIME;
    return h;
}

/* Clients and count are residues, so their negatives take a string out. */
static void insert(const table *t, tally entry)
{
    const hashes h = hash(t, entry.text);
    const size_t length = strlen(entry.text);
    uint64_t row[KEY + MAX_BYTES / CHUNK] = {1, 0, h.check};
    for (size_t i = 0; i < length; i++)
        row[KEY + i / CHUNK] |= (uint64_t)(uint8_t)entry.text[i] << 8 * (i % CHUNK);
    for (size_t part = 0; part < PARTS; part++) {
        uint64_t *cell = t->cells + h.places[part] * t->width;
        for (size_t i = 0; i < t->width; i++)
            cell[i] = (cell[i] + (i == COUNT ? entry.count : row[i] * entry.clients)) % PRIME;
    }
}

/* A client's distinct strings, by open addressing. */
typedef struct {
    tally *slots;
    size_t size, used;
    sp_pool *pool;
    uint8_t key[crypto_shorthash_KEYBYTES];
} string_set;

static tally *slot_for(const string_set *set, const char *text)
{
    uint64_t at = 0;
    crypto_shorthash((uint8_t *)&at, (const uint8_t *)text, strlen(text), set->key);
    while (set->slots[at % set->size].text && strcmp(set->slots[at % set->size].text, text) != 0)
        at++;
    return &set->slots[at % set->size];
}

static bool grow(string_set *set, sp_error *err)
{
    const string_set old = *set;
    if (set->used >= MAX_DISTINCT)
        return sp_fail(err, EX_DATAERR, "there are more than %d different strings; send only the commonest",
                       MAX_DISTINCT);
    set->size = SP_MAX(2 * old.size, 1024);
    set->slots = sp_pool_alloc(set->pool, set->size, sizeof *set->slots);
    if (!set->slots)
        return sp_fail_memory(err);
    for (size_t i = 0; i < old.size; i++)
        if (old.slots[i].text)
            *slot_for(set, old.slots[i].text) = old.slots[i];
    return true;
}

/* `line` is the start of a line, with room for a terminator; whole characters are kept, up to `most` bytes.
 */
static bool take_line(string_set *set, char *line, size_t length, size_t most, size_t number, sp_error *err)
{
    size_t end = number == 1 && length >= 3 && memcmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    const size_t start = end;
    length -= length && line[length - 1] == '\r';
    while (end < length && end - start < most) {
        const size_t size = sp_text_character(line + end, length - end);
        if (!size || !line[end])
            return sp_fail(err, EX_DATAERR, "line %zu is not UTF-8 text; convert it with iconv", number);
        if (end - start + size > most)
            break;
        end += size;
    }
    line[end] = '\0';
    if (end == start)
        return true;
    if (2 * set->used >= set->size && !grow(set, err))
        return false;
    tally *slot = slot_for(set, line + start);
    if (!slot->text) {
        *slot = (tally){sp_pool_text(set->pool, line + start, end - start), 1, 0};
        set->used++;
    }
    slot->count++;
    return slot->text || sp_fail_memory(err);
}

static bool read_strings(string_set *set, const char *path, size_t most, sp_error *err)
{
    sp_source *source = NULL;
    char block[1 << 16];
    char line[MAX_BYTES + 16];
    size_t length = 0;
    size_t number = 1;
    bool ok = sp_source_open(&source, path, err);
    for (size_t got = 1; ok && got;) {
        ok = sp_source_read(source, block, sizeof block, &got, err);
        for (size_t i = 0; ok && i < got; i++)
            if (block[i] == '\n') {
                ok = take_line(set, line, length, most, number++, err);
                length = 0;
            } else if (length < sizeof line - 1) {
                line[length++] = block[i];
            }
    }
    sp_source_close(source);
    return ok && take_line(set, line, length, most, number, err);
}

static bool fill(sp_bundle *out, const sp_args *args, sp_error *err)
{
    int64_t capacity = 1000;
    int64_t bytes = 24;
    string_set set = {.pool = &out->pool};
    randombytes_buf(set.key, sizeof set.key);
    if (!sp_args_integer(args, "capacity", 1, MAX_CAPACITY, &capacity, err) ||
        !sp_args_integer(args, "max-bytes", 1, MAX_BYTES, &bytes, err))
        return false;
    /* Peeling needs 1.23 cells a string in the limit; the constant makes small tables about as reliable. */
    table t = {NULL, (size_t)(capacity * 45 / 100 + 32), KEY + (size_t)(bytes + CHUNK - 1) / CHUNK};
    const sp_header header = {.name = "sketch",
                              .type = {SP_INT, 64},
                              .shape = {2, {PARTS * t.part, t.width}},
                              .range = sp_range_between(0, PRIME - 1),
                              .terms = {PRIME, .role = SP_ROLE_SKETCH}};
    const sp_item *item = sp_bundle_add(out, &header, err);
    if (!item || !read_strings(&set, sp_verb_input(args), (size_t)bytes, err))
        return false;
    t.cells = item->data;
    for (size_t i = 0; i < set.size; i++)
        if (set.slots[i].text)
            insert(&t, set.slots[i]);
    return true;
}

static bool encode(const sp_args *args, sp_error *err)
{
    sp_bundle out = {0};
    const bool ok = fill(&out, args, err) && sp_bundle_output(&out, args, err);
    sp_bundle_free(&out);
    return ok;
}

/* By Fermat's little theorem. */
static uint64_t inverse(uint64_t x)
{
    uint64_t result = 1;
    for (uint64_t exponent = PRIME - 2; exponent; exponent /= 2, x = x * x % PRIME)
        result = exponent % 2 ? result * x % PRIME : result;
    return result;
}

/* Whether the cell holds just one string. */
static bool read_cell(const table *t, size_t place, char text[MAX_BYTES + 1])
{
    const uint64_t *cell = t->cells + place * t->width;
    if (!cell[CLIENTS])
        return false;
    const uint64_t share = inverse(cell[CLIENTS]);
    memset(text, 0, MAX_BYTES + 1);
    for (size_t i = KEY; i < t->width; i++) {
        const uint64_t chunk = cell[i] * share % PRIME;
        if (chunk >> 8 * CHUNK)
            return false;
        memcpy(text + (i - KEY) * CHUNK, &chunk, CHUNK);
    }
    const hashes h = hash(t, text);
    return h.check == cell[CHECK] * share % PRIME && h.places[place / t->part] == place;
}

typedef struct {
    tally *strings;
    size_t count;
} findings;

/* Each string empties a cell for good, so only a forged table could give more strings than it has cells. */
static bool peel(const table *t, findings *found, sp_pool *pool, sp_error *err)
{
    const size_t cells = PARTS * t->part;
    size_t *waiting = sp_pool_alloc(pool, (1 + PARTS) * cells, sizeof *waiting);
    size_t left = 0;
    found->strings = sp_pool_alloc(pool, cells, sizeof *found->strings);
    if (!waiting || !found->strings)
        return sp_fail_memory(err);
    for (; left < cells; left++)
        waiting[left] = left;
    while (left && found->count < cells) {
        char text[MAX_BYTES + 1];
        const size_t place = waiting[--left];
        if (!read_cell(t, place, text))
            continue;
        const uint64_t *cell = t->cells + place * t->width;
        const tally entry = {sp_pool_text(pool, text, strlen(text)), cell[CLIENTS], cell[COUNT]};
        if (!entry.text)
            return sp_fail_memory(err);
        found->strings[found->count++] = entry;
        insert(t, (tally){text, PRIME - entry.clients, PRIME - entry.count});
        const hashes h = hash(t, text);
        for (size_t part = 0; part < PARTS; part++)
            waiting[left++] = h.places[part];
    }
    return true;
}

static int by_popularity(const void *one, const void *other)
{
    const tally *a = one;
    const tally *b = other;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    if (a->clients != b->clients)
        return a->clients > b->clients ? -1 : 1;
    return strcmp(a->text, b->text);
}

static bool print_strings(FILE *out, const void *subject, const sp_args *args, sp_error *err)
{
    const findings *found = subject;
    int64_t least = 1;
    int64_t top = INT32_MAX;
    if (!sp_args_integer(args, "min-clients", 1, INT32_MAX, &least, err) ||
        !sp_args_integer(args, "top", 1, INT32_MAX, &top, err))
        return false;
    fputs("string,clients,count\n", out);
    for (const tally *entry = found->strings; top && entry < found->strings + found->count; entry++) {
        char cell[SP_PRINTER_TEXT];
        if (entry->clients < (uint64_t)least)
            continue;
        fprintf(out, "%s,%" PRIu64 ",%" PRIu64 "\n", sp_csv_quote(cell, entry->text, false, false),
                entry->clients, entry->count);
        top--;
    }
    return true;
}

static bool find_table(table *t, const sp_bundle *in, sp_error *err)
{
    const sp_item *item = sp_bundle_find(in, "sketch");
    const sp_shape shape = item ? item->header.shape : (sp_shape){0};
    if (shape.rank != 2 || item->header.terms.modulus != PRIME || !shape.dim[0] || shape.dim[0] % PARTS ||
        shape.dim[1] <= KEY || shape.dim[1] > KEY + MAX_BYTES / CHUNK)
        return sp_fail(err, EX_DATAERR,
                       "the input is not a sketch; give what fedsketch encode writes, or a sum of those");
    *t = (table){item->data, shape.dim[0] / PARTS, shape.dim[1]};
    for (size_t i = 0; i < item->count; i++)
        t->cells[i] %= PRIME;
    return true;
}

static void report_rest(const table *t, size_t decoded)
{
    uint64_t occurrences = 0;
    for (size_t place = 0; place < t->part; place++)
        occurrences += t->cells[place * t->width + COUNT];
    sp_notice("%zu strings decoded, %" PRIu64 " occurrences not decoded%s", decoded, occurrences,
              occurrences ? "; have the clients raise --capacity" : "");
}

static bool decode(const sp_args *args, sp_error *err)
{
    sp_bundle in = {0};
    table t;
    findings found = {0};
    bool ok = sp_bundle_read_public(&in, sp_verb_input(args), err) && find_table(&t, &in, err) &&
              peel(&t, &found, &in.pool, err);
    if (ok)
        qsort(found.strings, found.count, sizeof *found.strings, by_popularity);
    ok = ok && sp_verb_print(print_strings, &found, args, err);
    if (ok)
        report_rest(&t, found.count);
    sp_bundle_free(&in);
    return ok;
}

const sp_verb sp_sketch_verbs[] = {
    {"encode", " capacity max-bytes ", 0, 1, encode},
    {"decode", " min-clients top ", 0, 1, decode},
    {0},
};
