/* Profiles a command on this machine, without Slurm. */
#ifndef JOBPROF_RUNNER_LOCAL_H
#define JOBPROF_RUNNER_LOCAL_H

#include "runner/folder.h"

struct local_run {
    char **argv;
    unsigned modes;
    const char *folder_pattern; /* may be NULL */
    const char *events;         /* these three likewise */
    const char *filter;
    const char *calls;
    unsigned trace_max_mib;
    const char *library_dir;
    const char *resolver; /* the path of jobprof-events */
    bool has_tools;       /* which want the counters for themselves */
    bool spares_containers;

    /* What came of it. */
    int wait_status;
    bool has_report;
    struct folder folder;
};

/* The command keeps the standard streams, and gets the signals that are sent to this process. It
 * runs even if it cannot be profiled: notify is then told why. */
void run_locally(struct local_run *run, notify_function *notify);

#endif
