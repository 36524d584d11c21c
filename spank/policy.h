/* Who gets the site's default, and what users may ask for. */
#ifndef JOBPROF_SPANK_POLICY_H
#define JOBPROF_SPANK_POLICY_H

#include <stdint.h>

#include "common/config.h"

/* As Slurm names them. NULL if it has none. */
struct job_owner {
    const char *user;
    const char *account;
    const char *partition;
    const char *reservation;
};

/* The modes for a job that does not ask. Every node comes to the same answer. */
unsigned policy_default_modes(const struct config *config, uint32_t job_id,
                              const struct job_owner *owner);

/* True if the name is on the include list, or there is none, and is not on the exclude list. */
bool policy_selects(const struct selection *selection, const char *name);

/* True if the job is on one of the perf_access lists. */
bool policy_allows_access(const struct config *config, const struct job_owner *owner);

/* Whether the job has its nodes to itself, by the prolog's SLURM_JOB_OVERSUBSCRIBE and
 * SLURM_JOB_EXCLUSIVE. Each is NULL where Slurm does not set it. */
bool policy_is_exclusive(const char *oversubscribe, const char *exclusive);

/* Reads what a user asks for, and refuses what the site does not allow. */
int policy_read_modes(const struct config *config, const char *text, unsigned *modes,
                      struct error *err);

#endif
