/* What a step's tasks took, as their parent sees it. Uses libc alone. */
#ifndef JOBPROF_RUNNER_USAGE_H
#define JOBPROF_RUNNER_USAGE_H

#include <sys/resource.h>
#include <sys/types.h>

#include "formats/request.h"
#include "formats/watch.h"

struct usage {
    pid_t parent;
    uint64_t monotonic_ns;
    struct totals children;
    struct rusage rusage;
};

/* Call in the process that is going to start the tasks. Fills in the step's start. */
struct usage usage_begin(struct request *request);

/* Call before any task can have ended. What other children have taken until now is left out. */
void usage_mark_children(struct usage *usage);

/* Call once it has waited for them. Fills in the step's times, and the tasks' memory and I/O. */
void usage_end(const struct usage *begun, struct request *request);

#endif
