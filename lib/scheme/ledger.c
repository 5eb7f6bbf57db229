#include "scheme/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/state.h"
#include "base/text.h"

static const char first_line[] = "sharepipe-ledger 1\n";

typedef struct {
    char directory[PATH_MAX];
    char file[PATH_MAX];
} place;

static bool locate(const sp_stock *stock, place *where, sp_error *err)
{
    char batch[2 * sizeof stock->batch + 1];
    *where = (place){0};
    if (!sp_state_directory(where->directory, "the ledger of spent triples", err))
        return false;
    sodium_bin2hex(batch, sizeof batch, stock->batch, sizeof stock->batch);
    sp_text_append(where->file, PATH_MAX, "%s/%s.%u", where->directory, batch, stock->party);
    return true;
}

static bool fail_access(const char *path, sp_error *err)
{
    return sp_fail(err, EX_IOERR, "cannot keep the ledger of spent triples at %s: %s; check XDG_STATE_HOME",
                   path, strerror(errno));
}

static bool parse_line(char *line, const sp_need *section, uint64_t *spent)
{
    char name[SP_CORRELATION_TEXT];
    char *space = strchr(line, ' ');
    char *end = strchr(line, '\n');
    int64_t count = 0;
    if (!space || !end)
        return false;
    *space = *end = '\0';
    bool ok = strcmp(line, sp_correlation_name(name, &section->kind)) == 0 &&
              sp_text_integer(space + 1, 0, (int64_t)section->count, &count);
    *spent = (uint64_t)count;
    return ok;
}

bool sp_ledger_read(const sp_stock *stock, uint64_t *spent, sp_error *err)
{
    place where;
    memset(spent, 0, stock->sections.count * sizeof *spent);
    if (!locate(stock, &where, err))
        return false;
    FILE *file = fopen(where.file, "re");
    if (!file)
        return errno == ENOENT || fail_access(where.file, err);
    char line[SP_CORRELATION_TEXT + 32];
    bool ok = fgets(line, sizeof line, file) && strcmp(line, first_line) == 0;
    for (size_t i = 0; ok && i < stock->sections.count; i++)
        ok = fgets(line, sizeof line, file) && parse_line(line, &stock->sections.needs[i], &spent[i]);
    fclose(file);
    return ok ||
           sp_fail(err, EX_DATAERR, "the ledger %s is damaged; make new triples with triplegen", where.file);
}

bool sp_ledger_check(const sp_stock *stock, const uint64_t *spent, const sp_plan *wanted, sp_error *err)
{
    for (size_t i = 0; i < wanted->count; i++) {
        const sp_need *need = &wanted->needs[i];
        const size_t section = sp_plan_find(&stock->sections, &need->kind);
        const size_t held = section < stock->sections.count ? stock->sections.needs[section].count : 0;
        const size_t left = held ? held - SP_MIN(held, spent[section]) : 0;
        char name[SP_CORRELATION_TEXT];
        char all[1200];
        if (need->count > left)
            return sp_fail(
                err, EX_DATAERR,
                "%s is %zu short: the step needs %zu of %s, and %zu of %zu are unspent; make more with "
                "triplegen --kind '%s'",
                stock->name, need->count - left, need->count, sp_correlation_name(name, &need->kind), left,
                held, sp_plan_format(all, sizeof all, wanted));
    }
    return true;
}

static bool store(const sp_stock *stock, const char *path, const uint64_t *spent, sp_error *err)
{
    sp_sink *sink = NULL;
    bool ok = sp_sink_open(&sink, path, SP_SINK_SECRET | SP_SINK_DURABLE, err) &&
              sp_sink_write(sink, first_line, strlen(first_line), err);
    for (size_t i = 0; ok && i < stock->sections.count; i++) {
        char line[SP_CORRELATION_TEXT + 32];
        sp_correlation_name(line, &stock->sections.needs[i].kind);
        sp_text_append(line, sizeof line, " %" PRIu64 "\n", spent[i]);
        ok = sp_sink_write(sink, line, strlen(line), err);
    }
    ok = ok && sp_sink_commit(sink, err);
    sp_sink_close(sink);
    return ok;
}

/* The lock is a file of its own, since the ledger is replaced whole. */
static int lock(place *where)
{
    sp_state_make_parents(where->file);
    sp_text_append(where->directory, PATH_MAX, "/lock");
    int fd = open(where->directory, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

bool sp_ledger_spend(const sp_stock *stock, uint64_t *first, const sp_plan *wanted, bool allocate,
                     sp_error *err)
{
    place where;
    uint64_t spent[SP_MAX_SECTIONS];
    if (!locate(stock, &where, err))
        return false;
    const int fd = lock(&where);
    if (fd < 0)
        return fail_access(where.directory, err);
    bool ok = sp_ledger_read(stock, spent, err);
    for (size_t i = 0; ok && i < stock->sections.count; i++) {
        const sp_need *section = &stock->sections.needs[i];
        const size_t need = sp_plan_find(wanted, &section->kind);
        first[i] = SP_MIN(allocate ? SP_MAX(first[i], spent[i]) : first[i], section->count);
        spent[i] = SP_MAX(spent[i], first[i] + (need < wanted->count ? wanted->needs[need].count : 0));
    }
    ok = ok && sp_ledger_check(stock, first, wanted, err) && store(stock, where.file, spent, err);
    close(fd);
    return ok;
}
