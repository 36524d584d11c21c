/* The kinds of library that a run's time is split by. */
#ifndef JOBPROF_AGGREGATOR_HOTSPOTS_KINDS_H
#define JOBPROF_AGGREGATOR_HOTSPOTS_KINDS_H

#include "aggregator/merge/samples.h"

enum kind {
    KIND_PROGRAM, /* with all libraries that are of no other kind */
    KIND_MPI,
    KIND_OPENMP,
    KIND_BLAS,
    KIND_GPU,
    KIND_INTERPRETER,
    KIND_SYSTEM,
    KIND_KERNEL,
    KIND_COUNT
};

/* As summary.json has it. */
const char *kind_name(enum kind kind);

/* By the name of its module, or in a static program by its own. */
enum kind kind_of_function(const struct frame *frame);

/* What time in a function counts as, given what that of its caller does. MPI's memcpy is MPI. */
enum kind kind_when_called(enum kind caller, enum kind own);

#endif
