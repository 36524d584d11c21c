/* What the io mode adds to a run's `io`. */
#ifndef JOBPROF_AGGREGATOR_IO_H
#define JOBPROF_AGGREGATOR_IO_H

#include "aggregator/merge/job.h"
#include "formats/summary.h"

/* After the run's resources and `missing`. */
void set_run_io(json_t *summary, const struct run *run);

/* Folds the lesser files into directories, so that the list is short and has the same sums. */
void fit_io(json_t *run, json_t *cut);

/* Sorts a list of rows, those that took the most time first. */
void io_sort(json_t *rows);

#endif
