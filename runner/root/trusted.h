/* Files in folders that only root can change. "Root" is whoever slurmd runs as. */
#ifndef JOBPROF_RUNNER_ROOT_TRUSTED_H
#define JOBPROF_RUNNER_ROOT_TRUSTED_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "common/error.h"

/* Room below a folder for the names that go there. */
#define NAME_ROOM 256

/* Refuses a path that anyone but root could change, as far as it exists. */
int trusted_check(const char *folder, struct error *err);

/* Also makes what is missing of it: the last folder with this mode, and the others open to read. */
int trusted_make(const char *folder, mode_t mode, struct error *err);

/* Returns path, which it fills in. */
const char *below(char path[PATH_MAX], const char *folder, const char *name);

/* What a file is called until it is whole. */
#define DRAFT_PREFIX ".draft-"

enum {
    WRITE_ONCE = 1,    /* a file that is there already stays */
    WRITE_DURABLY = 2, /* it survives a power cut */
};

/* The file is root's alone, and appears whole or not at all. */
int trusted_write(const char *folder, const char *name, const struct iovec pieces[2], int flags,
                  struct error *err);

#endif
