#include "base/command.h"
#include "base/sink.h"
#include "fed/quantile.h"

static const sp_option options[] = {
    {"estimate", "C", "init: the first bound"},
    {"quantile", "Q", "init: the share of clients that should be at or under it"},
    {"rate", "R", "init: how fast it moves"},
    {"lower", NULL, "init: it is a lower bound"},
    {0},
};

static bool run(const sp_args *args, sp_error *err)
{
    return sp_verb_run(sp_quantile_verbs, args, err);
}

int main(int argc, char **argv)
{
    static const sp_command command = {
        "fedquantile",
        "init --estimate C --quantile Q --rate R [--lower]\nnext STATE [AGGREGATE]\nreport [STATE]",
        "Adapt a clipping bound to a quantile of the clients' data.",
        {options, sp_output_options},
        .run = run,
    };
    return sp_command_main(&command, argc, argv);
}
