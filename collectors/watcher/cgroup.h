/* A Slurm step's cgroup, of version 1 or 2. Any figure may be NOT_MEASURED: a site chooses which
 * controllers it has. */
#ifndef JOBPROF_COLLECTORS_WATCHER_CGROUP_H
#define JOBPROF_COLLECTORS_WATCHER_CGROUP_H

#include <stdbool.h>

#include "formats/watch.h"

#define CGROUP_MOUNTS "/sys/fs/cgroup"
#define CGROUP_PATH_SIZE 1024

/* The folders, or empty texts. */
struct cgroup {
    enum resource_source version;
    char cpu[CGROUP_PATH_SIZE];
    char memory[CGROUP_PATH_SIZE];
    char job_memory[CGROUP_PATH_SIZE];
};

/* memberships is the text of a task's /proc/PID/cgroup. */
void cgroup_find(struct cgroup *cgroup, const char *mounts, const char *memberships,
                 const struct watch_order *step);

uint64_t cgroup_cpu_ns(const struct cgroup *cgroup);

/* What a memory folder holds now, less the page cache. */
uint64_t cgroup_memory_bytes(const struct cgroup *cgroup, const char *folder);

/* The most that the step has held, with the page cache. */
uint64_t cgroup_peak_bytes(const struct cgroup *cgroup);

bool cgroup_ran_out_of_memory(const struct cgroup *cgroup);

#endif
