#include "fed/round.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/sink.h"
#include "base/source.h"
#include "base/state.h"
#include "base/text.h"

/* The version covers the samplers too: the same seed must give the same noise. */
#define FIRST_LINE "sharepipe-round 1\n"

typedef struct {
    char first_line[sizeof FIRST_LINE - 1];
    sp_round_record record;
} stored;

static bool locate(char path[PATH_MAX], const char *round, unsigned party, sp_error *err)
{
    uint8_t name[SP_ID_BYTES];
    char hex[2 * sizeof name + 1];
    sp_digest digest;
    sp_digest_start(&digest, "round");
    sp_digest_text(&digest, round);
    sp_digest_finish(&digest, name, sizeof name);
    if (!sp_state_directory(path, "the record of released rounds", err))
        return false;
    sp_text_append(path, PATH_MAX, "/rounds/%s.%u", sodium_bin2hex(hex, sizeof hex, name, sizeof name),
                   party);
    return true;
}

static bool compare(const char *round, const sp_round_record *old, sp_round_record *new, sp_error *err)
{
    if (memcmp(old->method, new->method, SP_ID_BYTES) != 0)
        return sp_fail(err, EX_DATAERR,
                       "round '%s' was released with another template, --mean, --epsilon or --delta; repeat "
                       "those, or start a new round",
                       round);
    if (memcmp(old->cohort, new->cohort, SP_ID_BYTES) != 0 || memcmp(old->sum, new->sum, SP_ID_BYTES) != 0)
        return sp_fail(err, EX_DATAERR,
                       "round '%s' was released for another set of clients, and the difference would expose "
                       "them; restore that inbox, or start a new round",
                       round);
    memcpy(new->seed, old->seed, sizeof old->seed);
    return true;
}

static bool recall(const char *path, const char *round, sp_round_record *record, sp_error *err)
{
    stored old;
    sp_source *source = NULL;
    size_t got = 0;
    const bool ok = sp_source_open(&source, path, err) &&
                    sp_source_read(source, &old, sizeof old, &got, err) &&
                    ((got == sizeof old && memcmp(old.first_line, FIRST_LINE, sizeof old.first_line) == 0) ||
                     sp_fail(err, EX_DATAERR, "%s, the record of round '%s', is damaged; start a new round",
                             path, round)) &&
                    compare(round, &old.record, record, err);
    sp_source_close(source);
    sodium_memzero(&old, sizeof old);
    return ok;
}

/* The file is created only if there is none, so of two runs at once only one goes on. */
static bool store(char *path, const sp_round_record *record, sp_error *err)
{
    stored new = {.record = *record};
    sp_sink *sink = NULL;
    sp_error fault = {0};
    memcpy(new.first_line, FIRST_LINE, sizeof new.first_line);
    sp_state_make_parents(path);
    const bool ok = sp_sink_open(&sink, path, SP_SINK_SECRET | SP_SINK_NEW | SP_SINK_DURABLE, &fault) &&
                    sp_sink_write(sink, &new, sizeof new, &fault) && sp_sink_commit(sink, &fault);
    sp_sink_close(sink);
    sodium_memzero(&new, sizeof new);
    return ok ||
           sp_fail(err, EX_IOERR, "cannot record the round: %s",
                   fault.status == EX_USAGE ? "another run has just done so; run again" : fault.message);
}

bool sp_round_commit(sp_session *session, const char *round, sp_round_record *record)
{
    sp_error *err = session->context.err;
    char path[PATH_MAX];
    if (!locate(path, round, session->context.party, err))
        return false;
    const bool known = access(path, F_OK) == 0 || errno != ENOENT;
    return (!known || recall(path, round, record, err)) && sp_session_confirm(session, 0) &&
           (known || store(path, record, err));
}
