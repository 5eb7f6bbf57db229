/* Reductions along an axis. */
#include "ops/families.h"
#include "ops/fold.h"
#include "ops/rules.h"

/* Sums go down the rows as they come, so that a table of any length takes no memory. */
static bool rule_sum(sp_step *step, sp_error *err)
{
    if (!sp_rule_common_type(step, 0, err) || !sp_rule_fold(step, 0, false, err))
        return false;
    if (step->flow == SP_FLOW_WHOLE)
        step->flow = SP_FLOW_TOTAL;
    return true;
}

/* A length that is still unknown counts as one; the step is checked again when it is known. */
static sp_range bound_sum(const sp_step *step, const sp_range *in)
{
    const size_t length = ((const sp_fold *)step->detail)->length;
    return sp_range_times(in[0], length == SP_UNKNOWN ? 1 : (sp_int)length);
}

static sp_value partial_sum(sp_context *c, const sp_step *step, const sp_value *in)
{
    return sp_fold_sum(c, sp_fold_of(step, in[0]), sp_operand_number(c, step, in, 0));
}

static sp_value sum(sp_context *c, const sp_step *step, const sp_value *in)
{
    (void)c;
    (void)step;
    return in[0];
}

static const sp_op ops[] = {
    {"sum", "A", "the sum", "axis", rule_sum, bound_sum, sum, .partial = partial_sum},
    {0},
};

const sp_family sp_foldshares = {"foldshares", "Reduce a tensor along an axis, public or secret.", ops};
