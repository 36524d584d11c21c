#ifndef JOBPROF_SPANK_CONTROLLER_SWEEP_H
#define JOBPROF_SPANK_CONTROLLER_SWEEP_H

#include "formats/request.h"
#include "runner/root/spool.h"

/* Finishes the jobs in a node's spool whose epilog or finisher never did, as after a crash. The
 * site's settings are taken from the ending of another job. Returns true if any had something for
 * the outbox. */
bool sweep_leftovers(const char *node_spool, const struct job_ending *settings,
                     const struct epilog_facts *upload_settings);

#endif
