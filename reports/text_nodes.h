/* What report.txt says of CPU time, memory, I/O and nodes. */
#ifndef JOBPROF_REPORTS_TEXT_NODES_H
#define JOBPROF_REPORTS_TEXT_NODES_H

#include <glib.h>
#include <jansson.h>

/* "1.2 GiB of 4.0 GiB", from an object with the two figures. For g_free. */
char *memory_text(const json_t *figures);

/* A run's table of nodes, its binding and its libraries. */
void add_node_table(GString *page, const json_t *run);

/* The job's nodes that were idle or are missing, if there are any. */
void add_unused_nodes(GString *page, const json_t *summary);

#endif
