/* Where the elapsed time went in each of two runs. Each returns a member of the diff. */
#ifndef JOBPROF_REPORTS_DIFF_TIMES_H
#define JOBPROF_REPORTS_DIFF_TIMES_H

#include "reports/diff/sides.h"

/* Parts that add up to each run's elapsed time. null unless both have an MPI share. */
json_t *diff_breakdown(const struct side sides[2]);

json_t *diff_functions(const struct side sides[2]);
json_t *diff_call_sites(const struct side sides[2]);
json_t *diff_scaling(const struct side sides[2], const json_t *breakdown);

/* True if the ranks' threads were in MPI at once, so that the calls' times are scaled to fit. */
bool has_overlapping_calls(const json_t *run);

#endif
