/* Lines of words, quoted much as in a shell, with nothing expanded. */
#ifndef SP_BASE_WORDS_H
#define SP_BASE_WORDS_H

#include <stdio.h>

#include "base/error.h"
#include "base/pool.h"

/* The words go into the pool. A word that starts with # starts a comment. */
SP_CHECKED bool sp_words_split(const char *line, size_t length, sp_pool *pool, char ***words, size_t *count,
                               sp_error *err);
/* Prints a space, and then the word in a form that reads back the same and is harmless on a terminal. */
void sp_words_print(FILE *out, const char *word);

#endif
