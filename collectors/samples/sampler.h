/* The sampler turns the kernel's records into a profile. That is all that it keeps: addresses in
 * files and the names in scripts, and nothing else of a process's memory. */
#ifndef JOBPROF_COLLECTORS_SAMPLES_SAMPLER_H
#define JOBPROF_COLLECTORS_SAMPLES_SAMPLER_H

#include "collectors/samples/processes.h"
#include "collectors/samples/rings.h"
#include "common/stacks.h"
#include "formats/samples.h"

struct profile {
    struct part_sampling sampling;
    GPtrArray *modules; /* struct module */
    GArray *programs;   /* struct sampled_program */
    struct stacks *stacks;
    uint64_t start_unix_ns;
    uint64_t period_ns;
    const char *file; /* its name in the step's spool folder */
};

/* Replaces its file, if the folder is there and has room. */
void profile_publish(const struct profile *profile, const char *step_spool);

struct sampler;

struct sampler *sampler_create(struct profile *profile);

/* Empties the rings, which have been filling for that long. */
void sampler_drain(struct sampler *sampler, struct rings *rings, uint64_t elapsed_ns);

/* For light samples: empties rings of single threads, and weighs each sample as that says. */
void sampler_drain_threads(struct sampler *sampler, struct rings *rings,
                           uint64_t (*weight_of)(pid_t thread, const void *data), const void *data);

/* Time in the kernel that could not be sampled, and so has no stack. */
void sampler_add_kernel_time(struct sampler *sampler, pid_t pid, uint64_t weight);

pid_t thread_of_sample(const struct perf_event_header *record);

struct processes *sampler_processes(const struct sampler *sampler);

/* These two give a stack with its process as the owner, which lasts until the next call. The second
 * returns NULL unless the thread sleeps and its memory may be read. */
struct sampled_stack *sampler_unwind(struct sampler *sampler,
                                     const struct perf_event_header *sample);
struct sampled_stack *sampler_unwind_asleep(struct sampler *sampler, pid_t pid, pid_t thread);

/* As the first, but it reads no script's frames: those would be of a later moment. */
struct sampled_stack *sampler_unwind_natively(struct sampler *sampler,
                                              const struct perf_event_header *sample);

/* From then on it wants to be woken at each sample. */
bool sampler_reads_scripts(const struct sampler *sampler);

/* Whether samples come faster than it may unwind them. */
bool sampler_is_overworked(const struct sampler *sampler);

/* Adds such a stack to the profile, for its rank and the present period. */
void sampler_count(struct sampler *sampler, struct sampled_stack *stack, uint64_t samples);

#endif
