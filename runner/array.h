/* The report folders of a job array's elements. */
#ifndef JOBPROF_RUNNER_ARRAY_H
#define JOBPROF_RUNNER_ARRAY_H

#include "formats/summary.h"

/* Sums up the elements of the newest array with that id, merging those that are owed
 * it. Returns NULL if there are none. report_dir may be empty. */
json_t *summarise_array(const char *array_job, const char *report_dir);

#endif
