#ifndef JOBPROF_SPANK_CONTROLLER_SWEEP_H
#define JOBPROF_SPANK_CONTROLLER_SWEEP_H

#include "formats/request.h"

/* Finishes the jobs in a node's spool whose epilog or finisher never did, as after a crash. The
 * site's settings are taken from the ending of another job. */
void sweep_leftovers(const char *node_spool, const struct job_ending *settings);

#endif
