/* The kernel's side of sampling: a ring for each CPU, and the events that fill them. Uses libc
 * alone. */
#ifndef JOBPROF_COLLECTORS_COUNTERS_SAMPLE_EVENTS_H
#define JOBPROF_COLLECTORS_COUNTERS_SAMPLE_EVENTS_H

#include <stdbool.h>
#include <sys/types.h>

#include "formats/samples.h"

struct sample_events {
    struct sampler_order rings;
    int cpus[MAX_RINGS];
    int *descriptors;
    size_t count;
};

/* Each of these returns 0 or an errno, and takes tasks as counting_open does. */

/* For each CPU that the tasks could come to run on, an event that only owns a ring. */
int sample_events_open_rings(struct sample_events *events, const pid_t *tasks, size_t task_count);

/* Once the rings are mapped. It samples as `sampling` says, or else the next best way, and then
 * changes that to say so. */
int sample_events_attach(struct sample_events *events, const pid_t *tasks, size_t task_count,
                         struct part_sampling *sampling);

/* How long a sample's cycles have taken on average, or 0 if there were none. */
uint64_t sample_events_cycles_ns(const struct sample_events *events);

void sample_events_close(struct sample_events *events);

#endif
