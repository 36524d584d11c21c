/* SAMPLES_FILE, which the user may have damaged. */
#ifndef JOBPROF_COLLECTORS_SAMPLES_READER_H
#define JOBPROF_COLLECTORS_SAMPLES_READER_H

#include "common/stacks.h"
#include "formats/samples.h"

/* Text is terminated, and each stack has its program. Numbers in frames are not checked. */
struct samples_file {
    struct samples_head head;
    struct sampled_module *modules;
    struct sampled_program *programs;
    struct sampled_function *functions;
    GPtrArray *stacks;
};

/* NULL if there is none, or it is damaged. */
struct samples_file *samples_read(const char *step_spool);

void samples_free(struct samples_file *file);

#endif
