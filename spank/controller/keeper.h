/* What root does for a job that has ended on this node. */
#ifndef JOBPROF_SPANK_CONTROLLER_KEEPER_H
#define JOBPROF_SPANK_CONTROLLER_KEEPER_H

#include "formats/request.h"
#include "runner/root/spool.h"

/* Has a worker deliver what is in a retired spool, answers its question about the job, and puts its
 * upload in the outbox. Then it logs the outcome and removes the spool. A job that was skipped
 * needs no worker. A leftover's work is done again even if it looks finished, since an earlier
 * keeper may have died with the upload. Returns true if the job had anything for the outbox. */
bool keep_job(const char *job_spool, const struct job_ending *ending,
              const struct epilog_facts *epilog, bool is_leftover);

/* One line in slurmd's log, which is our stderr, or else in syslog. */
void log_for_job(uint32_t job_id, const char *text);

#endif
