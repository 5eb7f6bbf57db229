/* A server's durable record of what it released for a round. */
#ifndef SP_FED_ROUND_H
#define SP_FED_ROUND_H

#include "scheme/session.h"

typedef struct {
    uint8_t method[SP_ID_BYTES]; /* digests: the template and the options that shape the result */
    uint8_t cohort[SP_ID_BYTES];
    uint8_t sum[SP_ID_BYTES];    /* this server's share, before noise */
    uint8_t seed[SP_SEED_BYTES]; /* of this server's noise */
} sp_round_record;

/*
 * Records the release, or refuses it if another is on record. If the same one is, its seed replaces the
 * caller's. No server records anything until all have found nothing against it.
 */
SP_CHECKED bool sp_round_commit(sp_session *session, const char *round, sp_round_record *record);

#endif
