/* Which elements of a job array stand out, by the rules in docs/arrays.md. */
#ifndef JOBPROF_AGGREGATOR_ARRAY_ODD_H
#define JOBPROF_AGGREGATOR_ARRAY_ODD_H

#include "aggregator/array_elements.h"

/* A group for each reason that fits any element. */
json_t *odd_elements(const char *array_job, const GArray *elements);

#endif
