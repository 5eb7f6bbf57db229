/* The state of an iterative process, kept in a file. */
#ifndef SP_FED_PROCESS_H
#define SP_FED_PROCESS_H

#include "base/options.h"

/* Replaces the state in the first operand by the tensors of the others, or of standard input. */
SP_CHECKED bool sp_process_advance(const sp_args *args, sp_error *err);

#endif
