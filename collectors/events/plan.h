#ifndef JOBPROF_COLLECTORS_EVENTS_PLAN_H
#define JOBPROF_COLLECTORS_EVENTS_PLAN_H

#include "collectors/events/sources/source.h"

/* The caller of `jobprof-events` adds the basic events. */
#define MAX_PLANNED (MAX_EVENTS - 4)

/* An array of struct event: the list's names, then the `hardware` mode's terms. If there are too
 * many, names give way to the terms, and the first that is left out comes last, with the reason. */
GArray *plan_make(const char *list, bool with_hardware, const struct machine *machine);

#endif
