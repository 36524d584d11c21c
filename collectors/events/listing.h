#ifndef JOBPROF_COLLECTORS_EVENTS_LISTING_H
#define JOBPROF_COLLECTORS_EVENTS_LISTING_H

#include "collectors/events/sources/source.h"

/* Prints a JSON array of the kinds, each with "title", and "events" with "name" and "description".
 * A kind whose events do not open here has "why" and "remedy", and is "absent" unless the kernel
 * only forbids them: root may open those for a job. */
void listing_print(const struct machine *machine);

#endif
