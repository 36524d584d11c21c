/* From what was measured to a budget. */
#ifndef JOBPROF_AGGREGATOR_BUDGET_MODEL_H
#define JOBPROF_AGGREGATOR_BUDGET_MODEL_H

#include "formats/budget.h"

/* For which a core had a thread, and ran none. */
enum pause {
    PAUSE_FOR_FILE,
    PAUSE_BLOCKED,
    PAUSE_FOR_CPU,
    PAUSE_IN_OPENMP,
    PAUSE_BEFORE_OPENMP, /* its worker had yet to be started */
    PAUSES
};

/* What a run or a job had, and what it did with that. Times are core-seconds, but for cpu_s. NAN
 * stands for what was not measured, and no figure is negative. */
struct core_use {
    double allocated_s;
    double cpu_s;    /* CPU time, of all hardware threads */
    double busy_s;   /* for which a core ran at least one thread */
    double gpu_busy; /* the share of allocated_s for which the cores' GPUs were busy; 0 without */
    bool has_others; /* that may have worked on the cores that were not busy, unseen */

    /* By the clocks of ranks and of OpenMP's threads. */
    double mpi_s;
    double spin_s;      /* awake in OpenMP's waits */
    double useful_s;    /* awake outside both */
    double cpu_wait_s;  /* a part of those three */
    double wait_in_mpi; /* the share of that which fell into MPI; 0 if it is not known */

    /* As the watcher saw it. */
    double pauses_s[PAUSES];
    bool has_waits;  /* else the first three of those were not measured */
    bool has_openmp; /* likewise for the other two, and for spin_s */

    /* Where no rank was recorded, samples may tell the share of busy_s that went to MPI. */
    bool is_mpi_sampled;
    double sampled_mpi_share;

    bool has_brief_work; /* in parallel regions */
};

/* Adds the ranks' figures to those of the clocks, and scales all of them down if more threads were
 * awake than there are cores. The times are all zeros without MPI. Set the rest first. */
void core_use_add_ranks(struct core_use *use, const struct rank_times *times);

struct budget run_budget(const struct core_use *run);

/* The job's own figures take in those of its runs, which are struct core_use. Its busy_s and its
 * ranks' figures are not read. The runs may overlap, and need not be all. */
struct budget job_budget(const struct core_use *job, const GArray *runs);

void set_budgets(json_t *owner, const struct budget *budget, const struct gpu_budget *gpus);

#endif
