#ifndef JOBPROF_SPANK_STEP_FACTS_H
#define JOBPROF_SPANK_STEP_FACTS_H

#include <slurm/spank.h>

#include "common/config.h"
#include "formats/request.h"
#include "runner/root/spool.h"

/* Fills in what Slurm knows about the step before it starts. */
void step_facts_read(spank_t spank, struct request *request);

/* Fills in from the job's environment what the extern step could not know. */
void step_facts_guess_prolog(spank_t spank, const struct config *config,
                             struct prolog_facts *prolog);

void step_facts_add_prolog(spank_t spank, const struct prolog_facts *prolog,
                           struct part_step *step);

#endif
