/* A job array's elements into the summary that docs/array.schema.json describes. */
#ifndef JOBPROF_AGGREGATOR_ARRAY_SUMMARY_H
#define JOBPROF_AGGREGATOR_ARRAY_SUMMARY_H

#include "aggregator/array_elements.h"

json_t *array_summary(const char *array_job, const GArray *elements);

#endif
