/* Other processes: what /proc says of them, and the signals that start and stop ours. */
#ifndef SP_LINK_PROCESS_H
#define SP_LINK_PROCESS_H

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

typedef struct {
    pid_t pid, parent, session;
    char state;
    uint64_t started; /* in clock ticks since boot */
} sp_process;

SP_CHECKED bool sp_process_read(pid_t pid, sp_process *process);
/* Lists all that descend from `root`, parents first. The caller frees the list. */
size_t sp_process_descendants(pid_t root, sp_process **list);
void sp_process_signal_descendants(pid_t root, int signal_number);
/* Whether it will go on by itself: it is running, waiting for a disk, or in a timed sleep. */
bool sp_process_is_busy(const sp_process *process);
/* A wait status as a shell reports it. */
int sp_process_status(int wait_status);

/* Blocks the signals that ask a program to stop, and SIGCHLD if told to; gives a descriptor to read them. */
SP_CHECKED bool sp_signals_catch(int *fd, bool children, sp_error *err);
/* The next of those signals, or 0. */
int sp_signals_next(int fd);
/* Undoes what this program did to its signals; for a child about to exec. */
void sp_signals_restore(void);

/* Closes what exec would close, except those in `keep`; for a child that does not exec. */
void sp_process_close_inherited(const int *keep, size_t count);

#endif
