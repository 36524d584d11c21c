#include "injector/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/environment.h"
#include "formats/record.h"

const char *spool_from_environment(void)
{
    const char *best = NULL;
    size_t best_length = 0;
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, SPOOL_VARIABLE_PREFIX, strlen(SPOOL_VARIABLE_PREFIX)) != 0)
            continue;
        /* Of two numbers without leading zeros, the longer is the higher. */
        size_t length = strcspn(*entry, "=");
        if (strncmp(*entry + length, "=/", 2) != 0 || length < best_length)
            continue;
        if (!best || length > best_length || strcmp(*entry, best) > 0) {
            best = *entry;
            best_length = length;
        }
    }
    return best ? best + best_length + 1 : NULL;
}

static void leave_note(const char *path, int length)
{
    int file = length > 0 && length < PATH_MAX
                   ? open(path, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400)
                   : -1;
    if (file >= 0)
        close(file);
}

void spool_note_gap(const char *spool, enum gap gap, const char *detail)
{
    char path[PATH_MAX];
    leave_note(path, snprintf(path, sizeof path, "%s/" GAP_PREFIX "%d-%.100s", spool, gap, detail));
}

void spool_note_library(const char *spool, enum library_kind kind, const char *name)
{
    char path[PATH_MAX];
    leave_note(path, snprintf(path, sizeof path, "%s/" LIBRARY_PREFIX "%d-%.63s@%.63s", spool, kind,
                              name, program_invocation_short_name));
}
