/* Lowers kernel.perf_event_paranoid for as long as any step that was granted that lives. The
 * earlier value waits in SPOOL_DIR/perf-access, which all slurmd of a machine share. Uses libc
 * alone. */
#ifndef JOBPROF_RUNNER_ROOT_PARANOID_H
#define JOBPROF_RUNNER_ROOT_PARANOID_H

#include "common/config.h"

/* CAP_PERFMON, which Linux has from 5.8 on. */
#define PERFMON 38

/* Debian's and Ubuntu's kernels add the levels above this, at which only CAP_SYS_ADMIN counts. */
#define HIGHEST_LEVEL_FOR_PERFMON 2

/* For a process that has given up root under PR_SET_KEEPCAPS. */
int keep_only_perfmon(void);

/* INT_MIN if it cannot be read. */
int paranoid_level(const char *system_root);

/* `whose` is for the log, like "job 42 of alice". Returns a descriptor, whose lock keeps the value
 * low until it is let go or its holder dies. */
int paranoid_lower(const struct config *config, const char *whose, struct error *err);

/* Puts the earlier value back if nobody holds it, or if the newcomer is not NULL and is not whose
 * it is. It tells notify. */
void paranoid_restore(const struct config *config, const char *newcomer, notify_function *notify);

#endif
