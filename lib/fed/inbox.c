#include "fed/inbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "fed/partial.h"
#include "fed/submission.h"
#include "stream/packed.h"
#include "stream/seal.h"

enum { READ_AHEAD = 64 };

/* Only a regular file is opened, since anything else in an inbox could keep the server waiting. */
static bool open_entry(const sp_entry *entry, sp_source **source, sp_error *err)
{
    struct stat status;
    if (entry->spool >= 0) {
        lseek(entry->spool, 0, SEEK_SET);
        return sp_source_adopt(source, fcntl(entry->spool, F_DUPFD_CLOEXEC, 3), entry->path, err);
    }
    if (stat(entry->path, &status) == 0 && !S_ISREG(status.st_mode))
        return sp_fail(err, EX_NOINPUT, "%s is not a regular file; keep only submissions in the inbox",
                       entry->path);
    return sp_source_open(source, entry->path, err);
}

static bool read_entry(const sp_inbox *inbox, sp_entry *entry, uint8_t *row, bool *is_partial, sp_error *err)
{
    const size_t most = 2 * inbox->template->row_bytes + 2 * (size_t)SP_MAX_HEADER_BYTES;
    sp_source *source = NULL;
    const bool ok = open_entry(entry, &source, err) && sp_unseal(&source, inbox->key, most, err) &&
                    sp_submission_read(inbox->template, source, &entry->receipt, row, is_partial, err);
    sp_source_close(source);
    return ok;
}

bool sp_inbox_reread(const sp_inbox *inbox, const sp_entry *entry, uint8_t *row, sp_error *err)
{
    sp_entry again = *entry;
    sp_error ignored = {0};
    bool is_partial = false;
    return (read_entry(inbox, &again, row, &is_partial, &ignored) &&
            memcmp(&again.receipt, &entry->receipt, sizeof again.receipt) == 0) ||
           sp_fail(err, EX_NOINPUT,
                   "%s must be read again, but has changed, is gone or needs --key; leave the inbox as it is "
                   "until the last merge, and run that where the inbox is",
                   entry->path);
}

bool sp_inbox_append(sp_inbox *inbox, const sp_entry *entry, sp_error *err)
{
    if (inbox->count == SP_MAX_CLIENTS)
        return sp_fail(err, EX_USAGE, "there are more than %d submissions; split them into rounds",
                       SP_MAX_CLIENTS);
    if (inbox->count == inbox->capacity) {
        const size_t capacity = 2 * inbox->capacity + 1024;
        sp_entry *entries = realloc(inbox->entries, capacity * sizeof *entries);
        if (!entries)
            return sp_fail_memory(err);
        inbox->entries = entries;
        inbox->capacity = capacity;
    }
    inbox->entries[inbox->count++] = *entry;
    return true;
}

static bool keep(sp_inbox *inbox, sp_entry *entry, sp_error *err)
{
    entry->path = sp_pool_text(&inbox->pool, entry->path, strlen(entry->path));
    if (!(entry->path ? sp_inbox_append(inbox, entry, err) : sp_fail_memory(err)))
        return false;
    entry->spool = -1;
    sp_template_add(inbox->template, inbox->sum, inbox->row, false);
    sp_progress_show(inbox->count, SIZE_MAX, "submissions");
    return true;
}

/* A fault of the file is only reported; one of this machine, or a limit, ends the run. */
static bool take_file(sp_inbox *inbox, sp_entry entry, bool trusted, sp_error *err)
{
    sp_error fault = {0};
    sp_source *source = NULL;
    bool is_partial = false;
    bool taken = read_entry(inbox, &entry, inbox->row, &is_partial, &fault) && keep(inbox, &entry, &fault);
    if (is_partial && trusted) {
        fault = (sp_error){0};
        taken = open_entry(&entry, &source, &fault) && sp_partial_merge(inbox, source, &fault);
    }
    if (entry.spool >= 0)
        close(entry.spool);
    if (fault.status == EX_OSERR || fault.status == EX_USAGE)
        return sp_fail(err, fault.status, "%s", fault.message);
    if (!taken) {
        sp_notice("left out: %s", fault.message);
        inbox->refused++;
    }
    return true;
}

/* Names with a leading dot are files still being written. */
static int is_visible(const struct dirent *file)
{
    return file->d_name[0] != '.';
}

/* Roughly the order on the disk, which matters for an inbox that is not in the cache. */
static int by_inode(const struct dirent **a, const struct dirent **b)
{
    return ((*a)->d_ino > (*b)->d_ino) - ((*a)->d_ino < (*b)->d_ino);
}

static void prefetch(const char *path, const struct dirent *file)
{
    const int fd = file->d_type == DT_REG ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd >= 0) {
        posix_fadvise(fd, 0, 1 << 18, POSIX_FADV_WILLNEED);
        close(fd);
    }
}

static bool take_directory(sp_inbox *inbox, const char *directory, sp_error *err)
{
    struct dirent **files = NULL;
    char path[PATH_MAX + NAME_MAX + 2];
    const int count = scandir(directory, &files, is_visible, by_inode);
    bool ok = count >= 0 || sp_fail(err, EX_NOINPUT, "cannot list %s: %s; check its permissions", directory,
                                    strerror(errno));
    for (int i = 0; i < count; i++) {
        if (ok && i < count - READ_AHEAD) {
            snprintf(path, sizeof path, "%s/%s", directory, files[i + READ_AHEAD]->d_name);
            prefetch(path, files[i + READ_AHEAD]);
        }
        snprintf(path, sizeof path, "%s/%s", directory, files[i]->d_name);
        ok = ok && take_file(inbox, (sp_entry){.path = path, .spool = -1}, false, err);
        free(files[i]);
    }
    free(files);
    return ok;
}

static bool take_operand(sp_inbox *inbox, const char *path, bool trusted, sp_error *err)
{
    struct stat status = {0};
    sp_entry entry = {.path = path, .spool = -1};
    const bool piped = strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
    if (S_ISDIR(status.st_mode))
        return take_directory(inbox, path, err);
    sp_source *source = NULL;
    const bool ok =
        !piped || (sp_source_open(&source, path, err) && sp_source_to_file(source, &entry.spool, err));
    sp_source_close(source);
    return ok && take_file(inbox, entry, trusted, err);
}

bool sp_inbox_fill(sp_inbox *inbox, const sp_args *args, sp_error *err)
{
    inbox->sum = sp_pool_alloc(&inbox->pool, inbox->template->row_bytes, 1);
    inbox->row = sp_pool_alloc(&inbox->pool, inbox->template->row_bytes, 1);
    bool ok = (inbox->sum && inbox->row) || sp_fail_memory(err);
    for (size_t i = 0; ok && i < args->operand_count; i++)
        ok = take_operand(inbox, args->operands[i], !sp_args_has(args, "untrusted"), err);
    return ok;
}

void sp_inbox_leave_out(sp_inbox *inbox, sp_entry *entry, const char *why)
{
    if (entry->left_out)
        return;
    sp_notice("left out: %s %s", entry->path, why);
    entry->left_out = true;
    inbox->refused++;
}

bool sp_inbox_sweep(sp_inbox *inbox, bool subtract, sp_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < inbox->count; i++) {
        const sp_entry entry = inbox->entries[i];
        if (!entry.left_out)
            inbox->entries[kept++] = entry;
        else if (subtract && !err->status && sp_inbox_reread(inbox, &entry, inbox->row, err))
            sp_template_add(inbox->template, inbox->sum, inbox->row, true);
        if (entry.left_out && entry.spool >= 0)
            close(entry.spool);
    }
    inbox->count = kept;
    return !err->status;
}

void sp_inbox_free(sp_inbox *inbox)
{
    for (size_t i = 0; i < inbox->count; i++)
        if (inbox->entries[i].spool >= 0)
            close(inbox->entries[i].spool);
    free(inbox->entries);
    sp_pool_free(&inbox->pool);
}
