/* The parts of the table of operations, one for each command. */
#ifndef SP_OPS_FAMILIES_H
#define SP_OPS_FAMILIES_H

#include "ops/op.h"

extern const sp_family sp_addshares, sp_subshares, sp_mulbeaver;
extern const sp_family sp_foldshares, sp_castshares, sp_tensorcut;

#endif
