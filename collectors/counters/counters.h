/* The counters topic on a node: which events a step counts, their counting, and the kernel's side
 * of sampling. All of it runs as the user, and uses libc alone. */
#ifndef JOBPROF_COLLECTORS_COUNTERS_COUNTERS_H
#define JOBPROF_COLLECTORS_COUNTERS_COUNTERS_H

#include <fcntl.h>

#include "common/root/events.h"
#include "formats/samples.h"
#include "formats/watch.h"

/* counting.c: counts events in tasks, with their threads and children, from their next exec on. */

/* Under Slurm, root opens all events for us. Until this is called, event_open does. */
typedef int event_opener(const struct event_order *order, const struct core_types *types);
void events_open_through(event_opener *opener);

/* Calls that. The descriptor is never a standard stream's, which `jobprof run` may lack. */
int events_open(const struct event_order *order, const struct core_types *types);

struct counting;

/* Opens each event for each task. An event that cannot be opened for all of them gets the reason.
 * With a task of 0 it counts the children that the caller starts from now on. For another user's
 * tasks it opens only the cores' and the software events, whatever the codes say. */
struct counting *counting_open(const struct event *events, size_t event_count, const pid_t *tasks,
                               size_t task_count, const struct core_types *types);

/* Stops the basic hardware events for good if they have had to share the PMU, as with a tool of the
 * user's. It does nothing if any other hardware event is being counted. */
void counting_give_way(struct counting *counting);

/* With the reason, if the event could not be opened. */
struct event_label counting_label(const struct counting *counting, size_t event);

/* The totals so far of the event with that index. */
struct part_counter counting_read(const struct counting *counting, size_t event);

/* For a process that goes on as another program while srun waits. The kernel may take tens of
 * milliseconds to close a counter, and so does that only when that program exits. */
void counting_keep_across_exec(const struct counting *counting);

void counting_close(struct counting *counting);

/* Opens and closes one event. Returns 0 or an errno. */
int counting_try(struct event_code code);

/* Fills in why and remedy for such an errno. */
void counting_explain(struct event_label *label, struct event_code code, int error);

/* plan.c: which events a step counts. */

/* Sets the codes of one of perf's generic events, or of a raw code, for each type of core. */
void event_set_codes(struct event *event, struct event_code code, const struct core_types *types);

/* True if the program is a tool that wants the hardware counters for itself. */
bool uses_counters(const char *program);

struct plan {
    struct core_types types;
    bool spares_pmu; /* nothing else wants a counter, so samples may take one */
    size_t count;
    struct event events[MAX_EVENTS];
};

/* Names are resolved by the program jobprof-events, in a child. */
void counters_plan(struct plan *plan, const struct watch_order *order, const char *resolver);

/* Adds the software events if they are worth it. It tries an event, so root must be listening. */
void counters_complete_plan(struct plan *plan, const struct watch_order *order);

/* sampling.c: has tasks sampled in the same way. jobprof-sampler reads the samples, in a child. */

/* Starts it for that file, which may be NULL, and gives it the rings; see formats/samples.h.
 * Returns its pid and sets the socket, or returns -1 with errno. */
pid_t sampler_start(const char *step_spool, const char *file, const struct sampler_order *rings,
                    int *socket);

/* Gives it that long to finish, and then kills it. One that hangs on a file server is not waited
 * for. */
void sampler_stop(pid_t sampler, int socket, int within_ms);

struct sampling;

struct sampling_order {
    const char *step_spool;
    const pid_t *tasks; /* as for counting_open, which must come later if a task is 0 */
    size_t task_count;
    bool may_use_pmu;
    uint64_t until_ns; /* on the monotonic clock; it fails if it is not ready by then */
};

/* Returns NULL only if there is no memory. */
struct sampling *sampling_open(const struct sampling_order *order);

/* The summary mode's few samples, of the processes that the watcher finds busy. It does not wait
 * for the sampler to start. */
struct sampling *sampling_open_light(const char *step_spool);

/* With the reason, if the tasks are not being sampled. */
const struct part_sampling *sampling_facts(const struct sampling *sampling);

/* Waits a bounded time for the sampler to finish SAMPLES_FILE, or else writes there why not. */
void sampling_end(struct sampling *sampling, const char *step_spool);

void sampling_close(struct sampling *sampling);

/* Has the kernel send a SIGIO to that process at each of the event's samples. */
static inline void event_signal(int descriptor, pid_t sampler)
{
    fcntl(descriptor, F_SETOWN, sampler);
    fcntl(descriptor, F_SETFL, O_ASYNC);
}

/* Does that for all its events, once the sampler has asked for it. `sampling` may be NULL. */
void sampling_poll(struct sampling *sampling, const char *step_spool);

#endif
