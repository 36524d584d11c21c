/* What the io mode's rules share. Their texts name no file, because findings are uploaded. */
#ifndef JOBPROF_AGGREGATOR_FINDINGS_IO_LOSS_H
#define JOBPROF_AGGREGATOR_FINDINGS_IO_LOSS_H

#include "aggregator/findings/rule.h"

static inline const json_t *io_member(const struct evidence *evidence, const char *key)
{
    return json_object_get(json_object_get(evidence->figures, "io"), key);
}

/* The run's time, summed over its ranks or tasks. */
static inline double task_seconds(const struct evidence *evidence)
{
    const struct run *run = evidence->run;
    const struct step *step = run->steps->pdata[0];
    return evidence->elapsed_s * MAX(run->key ? (unsigned)run->world_size : step->tasks, 1);
}

/* For seconds that are summed likewise. */
static inline double share_of_tasks_time(const struct evidence *evidence, double seconds)
{
    return task_seconds(evidence) > 0 ? MIN(seconds / task_seconds(evidence), 1) : 0;
}

#endif
