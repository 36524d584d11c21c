/* Runs a helper program from a hook. */
#ifndef JOBPROF_SPANK_HELPER_H
#define JOBPROF_SPANK_HELPER_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "common/error.h"

struct helper_call {
    const char *program;
    const char *argument; /* may be NULL */
    const void *input;    /* for its stdin; if this is NULL, the descriptor is that */
    size_t input_size;
    int input_descriptor;
    unsigned timeout_ms;
    notify_function *notify; /* gets each line that the helper prints, and any fault of its own */
    bool gets_log;           /* slurmd's, as its stderr */
};

/* At the timeout it stops waiting and lets the helper go on, since a slow hook drains the node.
 * Returns false if the helper has ended without doing its work. */
bool helper_run(const struct helper_call *call);

/* Starts a helper that speaks through its stdin alone. Returns its pid, or -1 after telling why. */
pid_t helper_start(const struct helper_call *call);

/* Where a path that configure chose is now. */
void plugin_locate(const char *wanted, char path[PATH_MAX]);

/* On the user's stderr: in srun, and on a node from user_init to task_exit. */
notify_function tell_user;

/* In slurmd's log alone. */
notify_function tell_admin;

#endif
