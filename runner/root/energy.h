/* A job's energy meter on a node. Fine readings of energy give other users' secrets away, so the
 * process that has the files open reads nothing of the user's, and gives only coarse totals. */
#ifndef JOBPROF_RUNNER_ROOT_ENERGY_H
#define JOBPROF_RUNNER_ROOT_ENERGY_H

#include "formats/meters.h"

#define ENERGY_PERIOD_SECONDS 5

/* Forks the meter, unless the job has one. It ends once the spool has been retired. */
void energy_start(const char *job_spool, const char *system_root);

/* Sets what the meter has written. */
void energy_load(const char *job_spool, struct part_energy *energy);

#endif
