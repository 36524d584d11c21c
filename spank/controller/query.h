#ifndef JOBPROF_SPANK_CONTROLLER_QUERY_H
#define JOBPROF_SPANK_CONTROLLER_QUERY_H

#include "formats/envelope.h"
#include "formats/request.h"

/* What this node knows of the attempt that a spool is from. It asks nobody. */
void facts_from_spool(struct job_facts *facts, const char *job_spool,
                      const struct job_ending *ending);

/* The one question that a job puts to slurmctld, to fill in the rest. A job that it has forgotten
 * is no error: the facts stay as they are. */
int query_controller(struct job_facts *facts, const struct job_ending *ending, struct error *err);

#endif
