/* The flags that the plugin adds.
 *
 * srun, sbatch and salloc settle each option, from the flag or the variable that stands in for it,
 * and pass it on in a variable. Slurm sends variables named SLURM_* even under --export=NONE. */
#ifndef JOBPROF_SPANK_OPTIONS_H
#define JOBPROF_SPANK_OPTIONS_H

#include <slurm/spank.h>
#include <stdbool.h>

#include "common/config.h"

/* NULL where the user has said nothing. */
struct options {
    const char *modes;
    const char *folder;
    const char *events;
    const char *filter;
    const char *calls;
    bool perf_access;
};

void options_register(spank_t spank);

/* In a client: settles and checks the options, and exports them to the job. It exits after
 * listing the modes. */
int options_settle(struct options *options, const struct config *config, struct error *err);

/* On a node, from the job's environment. The user may have set that by hand, so nothing is checked
 * yet. */
struct options options_on_node(char *const *environment);

#endif
