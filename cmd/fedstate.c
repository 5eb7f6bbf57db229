#include "base/command.h"
#include "fed/process.h"

int main(int argc, char **argv)
{
    static const sp_command command = {
        "fedstate",
        "FILE [PART...]",
        "Replace the state of an iterative process, and count the round.",
        .run = sp_process_advance,
    };
    return sp_command_main(&command, argc, argv);
}
