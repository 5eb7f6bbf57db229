#include "base/command.h"
#include "base/sink.h"
#include "fed/clip.h"

static const sp_option options[] = {
    {"bounds", "LO:HI", "clamp each value, and flag whether any was too high or too low"},
    {"norm", "C", "scale all the values down to a Euclidean length of C"},
    {"adaptive", "STATE", "take a bound from a fedquantile state, and add the at-or-under bit",
     .repeats = true},
    {"bitwidth", "B", "refuse integers outside 0 to 2^B - 1"},
    {"modular", "LO:HI", "wrap integers into [LO, HI), and have them summed modulo HI - LO"},
    {"weight", "W", "multiply the values by this whole number, and add it as a tensor"},
    {"max-weight", "M", "the public bound on every client's weight (10000)"},
    {0},
};

int main(int argc, char **argv)
{
    static const sp_command command = {
        "fedclip",
        "[OPTION...] [FILE...]",
        "Bound a client's values before they are shared.",
        {options, sp_output_options},
        .run = sp_clip,
    };
    return sp_command_main(&command, argc, argv);
}
