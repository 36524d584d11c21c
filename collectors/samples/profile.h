/* All that the sampler keeps: addresses in files, and never a byte of a process's memory. */
#ifndef JOBPROF_COLLECTORS_SAMPLES_PROFILE_H
#define JOBPROF_COLLECTORS_SAMPLES_PROFILE_H

#include "common/stacks.h"
#include "formats/samples.h"

struct profile {
    struct part_sampling sampling;
    GPtrArray *modules; /* struct module */
    GArray *programs;   /* struct sampled_program */
    struct stacks *stacks;
};

/* Replaces SAMPLES_FILE, if the folder is there and has room. */
void profile_publish(const struct profile *profile, const char *step_spool);

#endif
