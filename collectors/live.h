/* What a job's ranks and steps are doing on this node now. It only reads the spool. */
#ifndef JOBPROF_COLLECTORS_LIVE_H
#define JOBPROF_COLLECTORS_LIVE_H

#include "formats/live.h"

/* Adds a struct live_row for each living rank of the step, or one for the step if it has none. The
 * row that is given has the node, the step and its app. */
void collect_live(GArray *rows, const char *step_spool, struct live_row row);

#endif
