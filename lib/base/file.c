#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool sp_file_write_pieces(int fd, struct iovec *pieces, size_t count)
{
    while (count) {
        ssize_t written = writev(fd, pieces, (int)count);
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (written < 0 && errno != EINTR)
            return false;
        size_t left = written < 0 ? 0 : (size_t)written;
        for (; count && left >= pieces->iov_len; pieces++, count--)
            left -= pieces->iov_len;
        if (count)
            *pieces = (struct iovec){(char *)pieces->iov_base + left, pieces->iov_len - left};
    }
    return true;
}

bool sp_file_write(int fd, const void *data, size_t size)
{
    return sp_file_write_pieces(fd, &(struct iovec){(void *)data, size}, 1);
}

bool sp_file_read_at(int fd, void *data, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        errno = 0;
        ssize_t got = pread(fd, (char *)data + done, size - done, offset + (off_t)done);
        if (got <= 0 && errno != EINTR)
            return false;
        done += got < 0 ? 0 : (size_t)got;
    }
    return true;
}

bool sp_file_scratch(int *fd, sp_error *err)
{
    const char *directory = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/sharepipe.XXXXXX", directory && *directory ? directory : P_tmpdir);
    *fd = mkostemp(path, O_CLOEXEC);
    if (*fd < 0)
        return sp_fail(err, EX_IOERR, "cannot create %s: %s; set TMPDIR to a writable directory", path,
                       strerror(errno));
    unlink(path);
    return true;
}

void sp_file_widen_pipe(int fd)
{
    fcntl(fd, F_SETPIPE_SZ, 1 << 20);
}
