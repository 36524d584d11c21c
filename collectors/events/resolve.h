#ifndef JOBPROF_COLLECTORS_EVENTS_RESOLVE_H
#define JOBPROF_COLLECTORS_EVENTS_RESOLVE_H

#include "collectors/events/sources/source.h"

/* Gives the event that its label names either codes, or a reason and a remedy. It opens nothing. */
void event_resolve(struct event *event, const struct machine *machine);

#endif
