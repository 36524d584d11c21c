/* Turns the kernel's records into a profile. */
#ifndef JOBPROF_COLLECTORS_SAMPLES_SAMPLER_H
#define JOBPROF_COLLECTORS_SAMPLES_SAMPLER_H

#include "collectors/samples/profile.h"
#include "collectors/samples/rings.h"

struct sampler;

struct sampler *sampler_create(struct profile *profile);

/* Empties the rings, which have been filling for that long. */
void sampler_drain(struct sampler *sampler, struct rings *rings, uint64_t elapsed_ns);

#endif
