#include "scheme/dealer.h"

#include <string.h>

#include "crypto/digest.h"

/* Items in one request. */
#define MAX_REQUEST ((uint64_t)1 << 40)

typedef struct {
    uint8_t key[SP_SEED_BYTES];
    uint8_t instance[SP_DEALER_ID_BYTES];
} identity;

typedef struct {
    sp_link *link;
    unsigned party;
} caller;

static bool send_block(void *context, const uint8_t *block, size_t size, sp_error *err)
{
    const caller *to = context;
    return sp_link_transfer(to->link, &(sp_transfer){to->party, block, size}, 1, err);
}

static bool serve_request(caller *from, sp_seed *seeds, unsigned parties, sp_error *err)
{
    sp_dealer_request request;
    sp_correlation kind;
    if (!sp_link_transfer(from->link, &(sp_transfer){from->party, NULL, 0, &request, sizeof request}, 1, err))
        return false;
    request.kind[sizeof request.kind - 1] = '\0';
    if (!sp_correlation_parse(&kind, request.kind) || request.count > MAX_REQUEST) {
        sp_notice("party %u asked for material that cannot be made; check that all run one version",
                  from->party);
        return false;
    }
    for (unsigned party = 0; party < parties; party++)
        seeds[party].cipher = request.parties_have_aes ? sp_cipher_fastest() : SP_CHACHA20;
    return sp_correlation_deal(&kind, seeds, parties, (sp_items){request.series, 0, request.count},
                               send_block, from, err);
}

static void answer(const void *context, sp_link *link, unsigned party, unsigned parties,
                   const uint8_t request[SP_CHANNEL_NAME_BYTES])
{
    const identity *self = context;
    sp_seed seeds[SP_MAX_PARTIES] = {0};
    for (unsigned p = 0; p < parties; p++) {
        sp_digest digest;
        sp_digest_start(&digest, "dealer seed");
        sp_digest_bytes(&digest, self->key, sizeof self->key);
        sp_digest_bytes(&digest, request, SP_CHANNEL_NAME_BYTES);
        sp_digest_number(&digest, p);
        sp_digest_finish(&digest, seeds[p].bytes, sizeof seeds[p].bytes);
    }
    sp_dealer_welcome welcome = {.has_aes = sp_cipher_fastest() == SP_AES128_CTR};
    memcpy(welcome.instance, self->instance, sizeof welcome.instance);
    memcpy(welcome.seed, seeds[party].bytes, sizeof welcome.seed);

    sp_error err = {0};
    caller from = {link, party};
    /* Corrections go to the last party alone: with its shares, anyone else could solve for the masks. */
    bool more = send_block(&from, (const uint8_t *)&welcome, sizeof welcome, &err) && party == parties - 1;
    while (more)
        more = serve_request(&from, seeds, parties, &err);
    sodium_memzero(seeds, sizeof seeds);
    sodium_memzero(&welcome, sizeof welcome);
}

sp_dealer_service sp_dealer_live(void)
{
    static identity self;
    randombytes_buf(&self, sizeof self);
    return (sp_dealer_service){answer, &self};
}
