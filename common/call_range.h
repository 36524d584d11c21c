/* --profile-mpi-calls: which calls of each collective the per-call modes keep. */
#ifndef JOBPROF_COMMON_CALL_RANGE_H
#define JOBPROF_COMMON_CALL_RANGE_H

#include <stdint.h>

#include "common/error.h"

struct call_range {
    uint32_t first;
    uint32_t last;
};

#define ALL_CALLS ((struct call_range){0, UINT32_MAX})

/* Reads FIRST-LAST, FIRST- or one number. */
int call_range_parse(const char *text, struct call_range *range, struct error *err);

#endif
