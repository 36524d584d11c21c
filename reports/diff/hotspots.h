#ifndef JOBPROF_REPORTS_DIFF_HOTSPOTS_H
#define JOBPROF_REPORTS_DIFF_HOTSPOTS_H

#include "reports/diff/sides.h"

/* The CPU time of each kind of code and of each function. null unless both runs have samples. */
json_t *diff_hotspots(const struct side sides[2]);

#endif
