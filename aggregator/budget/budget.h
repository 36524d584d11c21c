/* The one place that works out where a job's time went. `model.c` has the arithmetic, `merged.c`
 * gives it the figures of a merged job, and `stored.c` those of a summary that has no budget.
 * jobprof-counting(7) says what each cause means. */
#ifndef JOBPROF_AGGREGATOR_BUDGET_BUDGET_H
#define JOBPROF_AGGREGATOR_BUDGET_BUDGET_H

#include "formats/budget.h"

struct job;
struct run;

/* These set the members `budget` and `gpu_budget`. The job's is of all its runs. */
void set_run_budget(json_t *run_summary, const struct run *run);
void set_job_budget(json_t *summary, const struct job *job);

/* All zeros without MPI, and then it has no span. */
struct rank_times run_rank_times(const struct run *run);

/* The share of the ranks' span that seconds are, which are summed over the ranks. 0 without a span.
 */
double share_of_span(const struct rank_times *times, double seconds);

/* Gives budgets to a summary that lacks them, and to its runs, from the figures that it has.
 * It may be anyone's JSON. */
void budget_derive(json_t *summary);

#endif
