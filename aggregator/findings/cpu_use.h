/* A run's CPUs and what it did with them. Only steps are watched, so a run that a script has
 * started is known by its steps, if it is the most of them. */
#ifndef JOBPROF_AGGREGATOR_FINDINGS_CPU_USE_H
#define JOBPROF_AGGREGATOR_FINDINGS_CPU_USE_H

#include "aggregator/findings/rule.h"

struct cpu_use {
    bool is_known;      /* nothing else is set without it */
    bool was_asked_for; /* of Slurm */
    bool has_gpus;
    double cpus;
    double cores;
    double tasks;
    double threads;       /* the most at one time */
    double ready_threads; /* these two on average */
    double busy_cpus;     /* may be NAN */
};

struct cpu_use cpu_use_of(const struct evidence *evidence);

#endif
