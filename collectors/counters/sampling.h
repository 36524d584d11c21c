/* Has tasks sampled, with their threads and children, from their next exec on. jobprof-sampler
 * reads the samples, in a child. Uses libc alone. */
#ifndef JOBPROF_COLLECTORS_COUNTERS_SAMPLING_H
#define JOBPROF_COLLECTORS_COUNTERS_SAMPLING_H

#include <stdbool.h>
#include <sys/types.h>

#include "formats/samples.h"

struct sampling;

struct sampling_order {
    const char *step_spool;
    const pid_t *tasks; /* as for counting_open, which must come later if a task is 0 */
    size_t task_count;
    bool may_use_pmu;
    uint64_t until_ns;        /* on the monotonic clock; it fails if it is not ready by then */
    int (*become_user)(void); /* as for plan_make */
};

/* Returns NULL only if there is no memory. */
struct sampling *sampling_open(const struct sampling_order *order);

/* With the reason, if the tasks are not being sampled. */
const struct part_sampling *sampling_facts(const struct sampling *sampling);

/* Waits a bounded time for the sampler to finish SAMPLES_FILE, or else writes there why not. */
void sampling_end(struct sampling *sampling, const char *step_spool);

void sampling_close(struct sampling *sampling);

#endif
