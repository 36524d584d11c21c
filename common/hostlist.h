/* Slurm's short form of a list of nodes, such as "n[01-04,09],gpu1". Uses libc alone. */
#ifndef JOBPROF_COMMON_HOSTLIST_H
#define JOBPROF_COMMON_HOSTLIST_H

#include <stdbool.h>

#define HOSTLIST_MAX_NAMES (1 << 18)

/* Returns false to end the walk. */
typedef bool host_visitor(void *context, const char *name);

/* Visits the names in order, up to the limit or to a mistake in the list. */
void hostlist_walk(const char *list, host_visitor *visit, void *context);

#endif
