/* What steps, the prolog and the epilog all need to know on a compute node. */
#ifndef JOBPROF_SPANK_NODE_H
#define JOBPROF_SPANK_NODE_H

#include <slurm/spank.h>
#include <stdint.h>

#include "common/config.h"

/* From the daemon's environment, not the job's. May be NULL. */
const char *node_name(void);

/* An item of 32 bits, or 0. */
uint32_t number_item(spank_t spank, spank_item_t item);

int node_job_spool(spank_t spank, const struct config *config, char job_spool[PATH_MAX],
                   struct error *err);

/* The rest are for slurmstepd alone. */

char **job_environment(void *spank);

#define USER_NAME_SIZE 72

/* The uid, if it has no name. */
void job_user_name(spank_t spank, char name[USER_NAME_SIZE]);

/* Those that have a step here, and a spool. Under OverSubscribe they may hold the same cores. */
unsigned count_other_jobs(const char *job_spool);

/* The share of the node's cores that the job holds. */
double node_share(spank_t spank);

#endif
