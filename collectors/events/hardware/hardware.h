#ifndef JOBPROF_COLLECTORS_EVENTS_HARDWARE_HARDWARE_H
#define JOBPROF_COLLECTORS_EVENTS_HARDWARE_HARDWARE_H

#include "collectors/events/sources/source.h"

/* Appends a struct event for each term of this CPU's formulas. All terms of a role have codes, or
 * none has. FLOPs and memory bytes each get at least one, if only for the reason. */
void hardware_add_terms(GArray *events, const struct machine *machine);

#endif
