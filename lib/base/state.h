/* Where records are kept that must outlive a run and its files. */
#ifndef SP_BASE_STATE_H
#define SP_BASE_STATE_H

#include <limits.h>

#include "base/error.h"

/* $XDG_STATE_HOME/sharepipe, or its default. `what` names the record in the message. */
SP_CHECKED bool sp_state_directory(char path[PATH_MAX], const char *what, sp_error *err);
/* Makes the directories above a file. A failure shows when the file is opened. */
void sp_state_make_parents(char *file);

#endif
