#ifndef JOBPROF_COLLECTORS_EVENTS_LISTING_H
#define JOBPROF_COLLECTORS_EVENTS_LISTING_H

#include "collectors/events/sources/source.h"

/* Prints a JSON array of the kinds: {"title", "why", "remedy", "events": [{"name",
 * "description"}]}. If some events of a kind can be opened here, it has those, and an empty `why`.
 * Else it has all that have codes. */
void listing_print(const struct machine *machine);

#endif
