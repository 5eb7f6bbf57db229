#include "base/words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

typedef struct {
    const char *at, *end;
    char *out;
} scanner;

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

/* What follows a backslash: xNN, or a character that stands for itself. */
static char unescape(scanner *s)
{
    if (s->end - s->at < 3 || s->at[0] != 'x' || !isxdigit((unsigned char)s->at[1]) ||
        !isxdigit((unsigned char)s->at[2]))
        return *s->at++;
    s->at += 3;
    return (char)strtol((char[]){s->at[-2], s->at[-1], '\0'}, NULL, 16);
}

static bool scan_word(scanner *s, sp_error *err)
{
    char quote = '\0';
    while (s->at < s->end && (quote || !is_blank(*s->at))) {
        char c = *s->at++;
        if (quote ? c == quote : c == '"' || c == '\'') {
            quote = (char)(quote ? '\0' : c);
            continue;
        }
        if (c == '\\' && quote != '\'' && s->at < s->end)
            c = unescape(s);
        if (!c)
            return sp_fail(err, EX_DATAERR, "there is a null byte; save the file as UTF-8 text");
        *s->out++ = c;
    }
    *s->out++ = '\0';
    return !quote || sp_fail(err, EX_DATAERR, "a quote is not closed; end the word with %c", quote);
}

bool sp_words_split(const char *line, size_t length, sp_pool *pool, char ***words, size_t *count,
                    sp_error *err)
{
    size_t most = 1;
    for (size_t i = 0; i < length; i++)
        most += is_blank(line[i]);
    *count = 0;
    *words = sp_pool_alloc(pool, most * sizeof **words + length + 1, 1);
    if (!*words)
        return sp_fail_memory(err);
    for (scanner s = {line, line + length, (char *)(*words + most)};;) {
        while (s.at < s.end && is_blank(*s.at))
            s.at++;
        if (s.at == s.end || *s.at == '#')
            return true;
        (*words)[(*count)++] = s.out;
        if (!scan_word(&s, err))
            return false;
    }
}

void sp_words_print(FILE *out, const char *word)
{
    const char *end = word;
    while (*end && (isalnum((unsigned char)*end) || strchr("_-+.,:=/@", *end)))
        end++;
    if (!*end && *word) {
        fprintf(out, " %s", word);
        return;
    }
    fputs(" \"", out);
    for (size_t left = strlen(word); left;) {
        char escaped[24];
        const size_t size = SP_MAX(1, sp_text_character(word, left));
        if (*word == '"' || *word == '\\')
            fprintf(out, "\\%c", *word);
        else
            fputs(sp_text_escape(escaped, sizeof escaped, word, size), out);
        word += size;
        left -= size;
    }
    fputc('"', out);
}
