/* The row gather of tensorshape, which is NumPy's take. */
#ifndef SP_OPS_GATHER_H
#define SP_OPS_GATHER_H

#include "ops/op.h"

bool sp_rule_gather(sp_step *step, sp_error *err);
sp_protocol sp_gather_at;

#endif
