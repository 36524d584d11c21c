/* What threads slept on, and for how long they were kept from a CPU. */
#ifndef JOBPROF_AGGREGATOR_TOPICS_WAITS_H
#define JOBPROF_AGGREGATOR_TOPICS_WAITS_H

#include "aggregator/topics/topic.h"
#include "formats/waits.h"

/* As struct wait_times has them, by enum wait_kind. */
struct wait_totals {
    bool is_measured;
    double thread_s[WAIT_KINDS];
    double core_s[WAIT_KINDS];
};

struct wait_totals run_wait_totals(const struct run *run);
struct wait_totals job_wait_totals(const struct job *job);

struct wait {
    struct wait_cause cause;
    struct wait_times times;
    const char *run_key;
    const char *file_system;
    const char *node; /* only for WAIT_CPU */
};

/* Of struct wait, the one that cost its cores the most first. */
GPtrArray *run_waits(const struct run *run);

/* Whether the next two go by samples. Otherwise they spread each rank's wait evenly over its time.
 */
bool samples_place_cpu_wait(const struct run *run);

struct rank_work;

/* For how long a rank had a CPU outside MPI. It is an estimate, since the kernel does not say where
 * the rank was when it had none. */
double work_on_cpu_ns(const struct run *run, const struct rank_work *work);

/* By the same estimate, the share of the ranks' waiting for a CPU that fell into MPI. They must
 * have waited. */
double run_cpu_wait_in_mpi(const struct run *run);

#endif
