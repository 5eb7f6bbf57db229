#include "base/command.h"
#include "base/sink.h"
#include "fed/sketch.h"

static const sp_option options[] = {
    {"capacity", "N", "encode: different strings that the sum of all clients can hold (1000)"},
    {"max-bytes", "B", "encode: cut strings to this length (24)"},
    {"min-clients", "K", "decode: print only strings that K clients have"},
    {"top", "N", "decode: print only the N commonest"},
    {0},
};

static bool run(const sp_args *args, sp_error *err)
{
    return sp_verb_run(sp_sketch_verbs, args, err);
}

int main(int argc, char **argv)
{
    static const sp_command command = {
        "fedsketch",
        "encode [--capacity N] [--max-bytes B] [FILE]\ndecode [--min-clients K] [--top N] [FILE]",
        "Put strings in a table that can be summed, or read them from a sum.",
        {options, sp_output_options},
        .run = run,
    };
    return sp_command_main(&command, argc, argv);
}
