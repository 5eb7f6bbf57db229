/* The record of how much of a triple file this party has spent, kept apart from the file so that copies share
 * it. */
#ifndef SP_SCHEME_LEDGER_H
#define SP_SCHEME_LEDGER_H

#include "scheme/stock.h"

/* `spent` has one entry for each section; all are 0 if there is no ledger yet. */
SP_CHECKED bool sp_ledger_read(const sp_stock *stock, uint64_t *spent, sp_error *err);
/* Refuses unless the file has `wanted` more than `spent` of everything, and says how to get enough. */
SP_CHECKED bool sp_ledger_check(const sp_stock *stock, const uint64_t *spent, const sp_plan *wanted,
                                sp_error *err);
/*
 * Durably records `wanted` as spent from `first` on, under a lock. With `allocate`, `first` is only the least
 * that others know to be spent, and is moved up past all that this ledger knows of.
 */
SP_CHECKED bool sp_ledger_spend(const sp_stock *stock, uint64_t *first, const sp_plan *wanted, bool allocate,
                                sp_error *err);

#endif
