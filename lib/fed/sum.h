/* A server's part in an aggregation. */
#ifndef SP_FED_SUM_H
#define SP_FED_SUM_H

#include "base/options.h"

SP_CHECKED bool sp_aggregate(const sp_args *args, sp_error *err);

#endif
