/* Functions, files and lines, from a program's own symbols or its separate debug file. */
#ifndef JOBPROF_COLLECTORS_SYMBOLS_RESOLVE_H
#define JOBPROF_COLLECTORS_SYMBOLS_RESOLVE_H

#include <glib.h>

#include "collectors/symbols/query.h"

struct resolver;

struct resolver *resolver_create(void);

/* The query's struct part_place with all that is known filled in, and after it one for each
 * function that it was inlined into. */
GArray *resolver_find(struct resolver *resolver, const struct symbol_query *query);

void resolver_free(struct resolver *resolver);

#endif
