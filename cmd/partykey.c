#include <stdio.h>

#include "base/command.h"
#include "crypto/key.h"

static const sp_option options[] = {
    {"public", NULL, "print the public half of a key that exists"},
    {0},
};

static bool run(const sp_args *args, sp_error *err)
{
    if (args->operand_count != 1)
        return sp_fail(err, EX_USAGE, "one key file is needed; name it, as in: partykey alice.key");
    sp_key key;
    bool exists = sp_args_has(args, "public");
    if (!exists)
        sp_key_generate(&key);
    bool ok = exists ? sp_key_load(&key, args->operands[0], err) : sp_key_save(&key, args->operands[0], err);
    char text[SP_KEY_TEXT_SIZE];
    if (ok)
        puts(sp_public_key_format(&key.public, text));
    sp_key_wipe(&key);
    return ok;
}

int main(int argc, char **argv)
{
    static const sp_command command = {
        .name = "partykey",
        .usage = "[--public] FILE",
        .summary = "Make a secret key for a party's links, and print its public half.",
        .options = {options},
        .run = run,
    };
    return sp_command_main(&command, argc, argv);
}
