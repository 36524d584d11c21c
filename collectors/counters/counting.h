/* Counts events in tasks, with their threads and children, from their next exec on. Uses libc
 * alone. */
#ifndef JOBPROF_COLLECTORS_COUNTERS_COUNTING_H
#define JOBPROF_COLLECTORS_COUNTERS_COUNTING_H

#include <stdbool.h>
#include <sys/types.h>

#include "collectors/counters/core_types.h"
#include "formats/part.h"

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

void counting_close(struct counting *counting);

/* Opens and closes one event. Returns 0 or an errno. */
int counting_try(struct event_code code);

/* Fills in why and remedy for such an errno. */
void counting_explain(struct event_label *label, struct event_code code, int error);

#endif
