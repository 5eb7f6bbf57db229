/* A clipping bound that follows a quantile of the clients' data, by geometric steps. */
#ifndef SP_FED_QUANTILE_H
#define SP_FED_QUANTILE_H

#include "fed/verb.h"

typedef struct {
    double estimate, quantile, rate;
    bool lower;
} sp_quantile;

/* init, next and report. */
extern const sp_verb sp_quantile_verbs[];

SP_CHECKED bool sp_quantile_load(sp_quantile *state, const char *path, sp_error *err);
/* The name of the bit that clients send about this bound. */
const char *sp_quantile_flag(bool lower);

#endif
