#ifndef JOBPROF_COLLECTORS_SYMBOLS_LOOKUP_H
#define JOBPROF_COLLECTORS_SYMBOLS_LOOKUP_H

#include <glib.h>
#include <stdio.h>

#include "collectors/symbols/query.h"

/* Has jobprof-symbols answer an array of struct symbol_query, from the first on and for a bounded
 * time. Returns a stream of its answers, or NULL if it cannot be run. */
FILE *symbols_look_up(const GArray *queries);

#endif
