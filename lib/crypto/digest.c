#include "crypto/digest.h"

#include <string.h>

void sp_digest_start(sp_digest *digest, const char *purpose)
{
    crypto_generichash_init(digest, NULL, 0, SP_DIGEST_BYTES);
    sp_digest_text(digest, purpose);
}

void sp_digest_bytes(sp_digest *digest, const void *bytes, size_t size)
{
    crypto_generichash_update(digest, bytes, size);
}

void sp_digest_number(sp_digest *digest, sp_int number)
{
    sp_digest_bytes(digest, &number, sizeof number);
}

void sp_digest_text(sp_digest *digest, const char *text)
{
    sp_digest_number(digest, text ? (sp_int)strlen(text) : -1);
    if (text)
        sp_digest_bytes(digest, text, strlen(text));
}

void sp_digest_finish(sp_digest *digest, uint8_t *out, size_t size)
{
    uint8_t whole[SP_DIGEST_BYTES];
    crypto_generichash_final(digest, whole, sizeof whole);
    memcpy(out, whole, size);
    sodium_memzero(whole, sizeof whole);
    sodium_memzero(digest, sizeof *digest);
}
