#include "base/command.h"
#include "base/sink.h"
#include "fed/histogram.h"

static const sp_option options[] = {
    {"bounds", "LO:HI", "encode: count the records from LO up to but without HI"},
    {"bins", "N", "encode: in this many equal bins"},
    {"arity", "A", "encode: children of each node of the tree (2)"},
    {"max-records", "R", "encode: keep a random R of this client's records (10)"},
    {"distinct", NULL, "encode: count a bin at most once"},
    {"between", "LO:HI", "query: the records from one bin edge to another"},
    {"quantile", "Q", "query: the value that this share of the records is at or under"},
    {"plot", NULL, "query: a bar chart"},
    {0},
};

static bool run(const sp_args *args, sp_error *err)
{
    static const sp_verb verbs[] = {
        {"encode", " bounds bins arity max-records distinct ", 0, 1, sp_histogram_encode},
        {"query", " between quantile plot ", 0, 1, sp_histogram_query},
        {0},
    };
    return sp_verb_run(verbs, args, err);
}

int main(int argc, char **argv)
{
    static const sp_command command = {
        "fedhist",
        "encode --bounds LO:HI --bins N [OPTION...] [FILE]\nquery [--between LO:HI | --quantile Q | --plot] "
        "[FILE]",
        "Count records in a tree of bins that can be summed, or query a sum.",
        {options, sp_output_options},
        .run = run,
    };
    return sp_command_main(&command, argc, argv);
}
