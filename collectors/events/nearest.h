#ifndef JOBPROF_COLLECTORS_EVENTS_NEAREST_H
#define JOBPROF_COLLECTORS_EVENTS_NEAREST_H

#include "collectors/events/sources/source.h"

/* The few entries that a misspelt name most likely meant, like "a, b or c", for g_free. NULL if
 * none is near. */
char *nearest_names(const char *name, const GArray *entries);

#endif
