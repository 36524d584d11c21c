/* Why no part has come from a node: its data is missing, or it was idle. */
#ifndef JOBPROF_AGGREGATOR_SILENT_NODES_H
#define JOBPROF_AGGREGATOR_SILENT_NODES_H

#include "aggregator/merge/job.h"

/* The set of the names of nodes that ran a step and have not delivered it. */
GHashTable *missing_nodes(const struct job *job);

/* The names of a step's nodes that have not delivered, for g_free. NULL if they are not known. */
char *missing_node_names(const struct step *step);

/* Whether any other node without a part is known to have run no profiled step. */
bool can_tell_idle(const struct job *job);

#endif
