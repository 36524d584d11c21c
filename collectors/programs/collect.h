/* The programs that the watcher has summed up for a step. */
#ifndef JOBPROF_COLLECTORS_PROGRAMS_COLLECT_H
#define JOBPROF_COLLECTORS_PROGRAMS_COLLECT_H

#include "formats/programs.h"

/* For g_free. Their names need not be terminated. */
struct part_program *programs_read(const char *step_spool, size_t *count);

#endif
