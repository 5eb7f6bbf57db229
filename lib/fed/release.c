#include "fed/release.h"

#include <string.h>

#include "fed/joint.h"
#include "ops/circuit.h"
#include "ops/modular.h"
#include "ops/real.h"

enum { SLAB = 1 << 14 };

bool sp_release_check_mean(const sp_template *t, sp_error *err)
{
    for (const sp_item *item = t->bundle.items; item < t->bundle.items + t->bundle.count; item++)
        if (item->header.terms.modulus || item->header.terms.role == SP_ROLE_LEVEL)
            return sp_fail(err, EX_DATAERR, "'%s' is modular or a histogram, and has no mean; drop --mean",
                           item->header.name);
    return true;
}

static bool is_noisy(const sp_release_plan *plan)
{
    return plan->privacy->epsilon > 0;
}

/* With noise, the range is that of the largest cohort, or else it would give the count away. */
static bool widen(const sp_release_plan *plan, const sp_context *c, size_t tensor, sp_range *range)
{
    const sp_int most = sp_value_limit(plan->inbox->template->ring->bits) - 1;
    const sp_int reach = is_noisy(plan) ? sp_privacy_reach(plan->privacy, tensor) * c->parties : 0;
    const sp_range noise = sp_range_between(-reach, reach);
    const sp_range any = sp_range_add(sp_range_mul(*range, sp_range_between(0, SP_MAX_CLIENTS)), noise);
    if (!range->known)
        return true;
    *range = sp_range_add(sp_range_times(*range, (sp_int)plan->inbox->count), noise);
    if (sp_range_magnitude(*range) > most)
        return sp_fail(c->err, EX_DATAERR,
                       "the sum could overflow; narrow the bounds, lower --frac, or use --ring 128");
    if (is_noisy(plan))
        *range = sp_range_derive(any, SP_MAX(any.lo, -most), SP_MIN(any.hi, most));
    return true;
}

static bool add_sum(sp_release_plan *plan, const sp_context *c, size_t tensor)
{
    const sp_template *t = plan->inbox->template;
    sp_header header = t->bundle.items[tensor].header;
    sp_column *columns = NULL;
    header.terms.bounds = (sp_range){0};
    header.terms.norm = 0;
    bool ok = sp_bundle_own_columns(&plan->out, &header, &columns, c->err);
    for (size_t i = 0; ok && !header.terms.modulus && i <= sp_header_column_count(&header); i++) {
        sp_range *range = i ? &columns[i - 1].range : &header.range;
        range->assumed = range->known && !plan->verified;
        ok = widen(plan, c, tensor, range);
    }
    const sp_item *item = ok ? sp_bundle_add(&plan->out, &header, c->err) : NULL;
    if (item)
        memcpy(item->data, plan->inbox->sum + t->offsets[tensor] * t->ring->size,
               item->count * t->ring->size);
    return item;
}

/* Public numbers go out as shares too, so that the stream is one sharing throughout. */
static bool add_public(sp_release_plan *plan, const sp_context *c, const char *name, sp_type type,
                       sp_int value)
{
    const sp_header header = {.name = name, .type = type, .range = sp_range_between(value, value)};
    return sp_bundle_add_scalar(&plan->out, header, c->party ? 0 : value, c->err);
}

static bool add_bounds(sp_release_plan *plan, const sp_context *c)
{
    const sp_bundle *expected = &plan->inbox->template->bundle;
    const sp_header *first = NULL;
    sp_range hull = {0};
    for (const sp_item *item = expected->items; item < expected->items + expected->count; item++) {
        const sp_header *header = &item->header;
        const sp_range bounds = header->terms.bounds.known ? header->terms.bounds : header->range;
        if (header->terms.role != SP_ROLE_VALUE)
            continue;
        hull = first ? sp_range_hull(hull, sp_range_rescale(bounds, header->type.frac, first->type.frac))
                     : bounds;
        first = first ? first : header;
    }
    return !first || !hull.known || sp_range_magnitude(hull) >= sp_value_limit(first->type.ring) ||
           (add_public(plan, c, "lower_bound", first->type, hull.lo) &&
            add_public(plan, c, "upper_bound", first->type, hull.hi) &&
            (!first->terms.norm || add_public(plan, c, "norm_bound", first->type, first->terms.norm)));
}

bool sp_release_prepare(sp_release_plan *plan, const sp_context *c)
{
    const sp_template *t = plan->inbox->template;
    for (size_t i = 0; i < t->bundle.count; i++)
        if (!add_sum(plan, c, i))
            return false;
    if (!add_public(plan, c, "clients", (sp_type){SP_INT, t->ring->bits}, (sp_int)plan->inbox->count))
        return false;
    sp_range *count = &plan->out.items[t->bundle.count].header.range;
    *count = sp_range_between(1, 1);
    return widen(plan, c, t->bundle.count, count) && add_bounds(plan, c);
}

static void add_noise(const sp_release_plan *plan, const sp_seed *seed)
{
    sp_generator generator;
    sp_dice dice = {&generator};
    sp_generator_start(&generator, seed);
    for (size_t tensor = 0; tensor <= plan->inbox->template->bundle.count; tensor++) {
        const sp_item *item = &plan->out.items[tensor];
        for (size_t i = 0; i < item->count; i++)
            sp_item_set(item, i,
                        (sp_int)((sp_uint)sp_item_get(item, i) +
                                 (sp_uint)sp_privacy_draw(plan->privacy, tensor, &dice)));
    }
    sodium_memzero(&dice, sizeof dice);
    sodium_memzero(&generator, sizeof generator);
}

static sp_value share_of(const sp_item *item)
{
    return (sp_value){sp_type_ring(item->header.type), item->count, true, {item->data}};
}

typedef struct {
    sp_real sum;
    const sp_item *divisor; /* NULL if it is public */
    sp_factor factor;       /* then its inverse */
    unsigned frac;
} quotient;

/* A secret divisor is taken as at least 1, since weights may all be 0 and noise may be negative. */
static sp_value divide(sp_context *c, const void *job)
{
    const quotient *q = job;
    if (!q->divisor)
        return sp_scale(c, q->sum.value, q->sum.range, q->factor);
    const sp_value total = share_of(q->divisor);
    const sp_value small = sp_is_negative(c, sp_plus(c, total, -1), total.ring->bits);
    const sp_value raised = sp_choose(c, small, sp_constant(c, total.ring, 1, 1), total);
    const sp_real divisor = {sp_gather(c, raised, &(sp_view){1, {q->sum.value.n}, {0}}), 0,
                             sp_range_between(1, SP_MAX(1, q->divisor->header.range.hi))};
    return sp_divide(c, q->sum, divisor, q->frac);
}

/* A weighted mean lies within the bounds, or is 0; a noisy one may be as large as the sum. */
static sp_range mean_range(const sp_release_plan *plan, const quotient *q, size_t tensor)
{
    if (!q->divisor)
        return sp_factor_bound(q->factor, q->sum.range);
    const sp_range bounds = plan->inbox->template->bundle.items[tensor].header.terms.bounds;
    if (is_noisy(plan) || !bounds.known)
        return (sp_range){0};
    const sp_range exact = sp_range_derive(q->sum.range, SP_MIN(bounds.lo, 0), SP_MAX(bounds.hi, 0));
    const sp_range range = sp_range_rescale(exact, q->sum.frac, q->frac);
    const sp_int slack = 2 + (sp_range_magnitude(range) >> 24);
    return sp_range_add(range, sp_range_between(-slack, slack));
}

static bool take_mean(sp_release_plan *plan, sp_session *session, size_t tensor)
{
    const sp_template *t = plan->inbox->template;
    sp_context *c = &session->context;
    sp_item *item = &plan->out.items[tensor];
    const sp_type type = item->header.type;
    const unsigned frac = type.kind == SP_INT ? sp_default_frac(type.ring) : type.frac;
    quotient q = {{.frac = type.frac, item->header.range},
                  NULL,
                  sp_factor_one_in(plan->inbox->count, frac - type.frac),
                  frac};
    if (t->weight || is_noisy(plan))
        q.divisor = &plan->out.items[t->weight ? (size_t)(t->weight - t->bundle.items) : t->bundle.count];
    const sp_range range = mean_range(plan, &q, tensor);
    if (range.known && sp_range_magnitude(range) >= sp_value_limit(type.ring))
        return sp_fail(c->err, EX_DATAERR,
                       "the mean could overflow as fixed point; narrow the bounds, or use --ring 128");
    for (size_t at = 0; at < item->count && sp_live(c); at += SLAB) {
        q.sum.value = sp_span(share_of(item), at, SP_MIN(SLAB, item->count - at));
        const sp_value mean = sp_joint_run(session, divide, &q);
        if (sp_live(c))
            memmove(q.sum.value.part[0], mean.part[0], mean.n * mean.ring->size);
        sp_release(c, 0);
    }
    item->header.type = (sp_type){SP_FIXED, type.ring, q.frac};
    return sp_live(c) && sp_bundle_set_range(&plan->out, &item->header, range, c->err);
}

static bool write_share(sp_stage *stage, const sp_item *item, const uint8_t id[SP_ID_BYTES])
{
    sp_context *c = &stage->session.context;
    sp_header header = item->header;
    sp_digest digest;
    header.sharing = SP_ADDITIVE;
    header.party = c->party;
    header.parties = c->parties;
    sp_digest_start(&digest, "aggregate");
    sp_digest_bytes(&digest, id, SP_ID_BYTES);
    sp_digest_text(&digest, header.name);
    sp_digest_finish(&digest, header.id, sizeof header.id);
    if (header.terms.modulus)
        sp_modular_refresh(c, item->data, item->count, header.terms.modulus);
    const sp_value share = header.terms.modulus ? share_of(item) : sp_refresh(c, share_of(item));
    const bool ok = sp_stage_begin(stage, &header, NULL) && sp_stage_write(stage, share) &&
                    sp_writer_end(stage->writer, c->err);
    sp_release(c, 0);
    return ok;
}

bool sp_release_write(sp_release_plan *plan, sp_stage *stage, const sp_seed *seed,
                      const uint8_t id[SP_ID_BYTES])
{
    bool ok = true;
    if (is_noisy(plan))
        add_noise(plan, seed);
    /* Rounding that is not left to chance, so that a rerun gives the same mean. */
    stage->session.context.nearest = true;
    for (size_t i = 0; ok && plan->mean && i < plan->inbox->template->bundle.count; i++)
        ok = plan->out.items[i].header.terms.role != SP_ROLE_VALUE || take_mean(plan, &stage->session, i);
    ok = ok && sp_session_confirm(&stage->session, plan->inbox->count);
    for (const sp_item *item = plan->out.items; ok && item < plan->out.items + plan->out.count; item++)
        ok = (plan->mean && item->header.terms.role == SP_ROLE_WEIGHT) || write_share(stage, item, id);
    return ok;
}
