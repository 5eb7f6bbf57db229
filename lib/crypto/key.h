/* X25519 key pairs, their files, and the text of their public halves. */
#ifndef SP_CRYPTO_KEY_H
#define SP_CRYPTO_KEY_H

#include <stdint.h>

#include "base/error.h"

enum { SP_KEY_BYTES = 32, SP_KEY_TEXT_SIZE = 45 };

typedef struct {
    uint8_t bytes[SP_KEY_BYTES];
} sp_public_key;

typedef struct {
    uint8_t secret[SP_KEY_BYTES];
    sp_public_key public;
} sp_key;

void sp_key_generate(sp_key *key);
void sp_key_wipe(sp_key *key);
/* Creates the file with mode 0600, and never replaces one. */
SP_CHECKED bool sp_key_save(const sp_key *key, const char *path, sp_error *err);
/* Refuses a regular file that other users can read. */
SP_CHECKED bool sp_key_load(sp_key *key, const char *path, sp_error *err);

/* Base64. Returns `text`. */
const char *sp_public_key_format(const sp_public_key *key, char text[SP_KEY_TEXT_SIZE]);
/* The message does not repeat the text, which may be a secret key given by mistake. */
SP_CHECKED bool sp_public_key_parse(sp_public_key *key, const char *text, int status, sp_error *err);
bool sp_public_key_equal(const sp_public_key *one, const sp_public_key *other);

#endif
