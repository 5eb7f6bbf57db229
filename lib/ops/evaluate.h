/* Runs one step on one tensor of each operand, batch by batch, and writes the result. */
#ifndef SP_OPS_EVALUATE_H
#define SP_OPS_EVALUATE_H

#include "ops/op.h"
#include "ops/operand.h"
#include "ops/stage.h"

/* `place` says whose share the result is, or that it is public. The step has not been checked yet. */
SP_CHECKED bool sp_evaluate(sp_stage *stage, sp_step *step, sp_operand *operands, const sp_header *place);

#endif
