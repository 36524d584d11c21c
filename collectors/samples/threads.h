/* Samples of single threads, which the sampler takes with the user's own rights. */
#ifndef JOBPROF_COLLECTORS_SAMPLES_THREADS_H
#define JOBPROF_COLLECTORS_SAMPLES_THREADS_H

#include "collectors/samples/sampler.h"
#include "formats/watch.h"

/* Of pid_t. A thread that has only just begun to work is left out for a while. */
GArray *busy_threads(pid_t pid);

/* Samples by the thread's CPU time. Returns the descriptor, or -1. */
int thread_event_open(pid_t thread, uint64_t period_ns, bool takes_kernel);

/* The processes that have time to sleep. Now and then one of their working threads is drawn. If it
 * is asleep, its stack is counted for all of them. */
struct sleepers {
    const char *step_spool;
    uint64_t pause_ms;
    uint64_t drawn_ns;
    uint64_t listed_ns;
    unsigned count;
    pid_t pids[MAX_WATCHED];
};

/* They are drawn at such pauses, from now on. */
void sleepers_begin(struct sleepers *sleepers, const char *step_spool, uint64_t pause_ms);

/* Until the next draw. */
int sleepers_wait_ms(const struct sleepers *sleepers);

/* A thread gets that weight for each nanosecond since the last draw. */
void sleepers_draw(struct sleepers *sleepers, struct sampler *sampler, double weight_per_ns);

/* Adds the present stack of each rank's main thread, or without ranks that of each thread that does
 * not just wait for another. It stops none of them. */
void take_snapshot(struct profile *profile, const char *step_spool);

#endif
