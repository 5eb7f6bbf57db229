#include "base/state.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

bool sp_state_directory(char path[PATH_MAX], const char *what, sp_error *err)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    path[0] = '\0';
    if (state && state[0] == '/')
        sp_text_append(path, PATH_MAX, "%s/sharepipe", state);
    else if (!(state && *state) && home && home[0] == '/')
        sp_text_append(path, PATH_MAX, "%s/.local/state/sharepipe", home);
    return path[0] || sp_fail(err, EX_IOERR,
                              "there is no fixed place for %s; set XDG_STATE_HOME to an absolute path", what);
}

void sp_state_make_parents(char *file)
{
    for (char *slash = file; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(file, 0700);
        *slash = '/';
    }
}
