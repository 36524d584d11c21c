/* The step's spool folder, as a process of the job sees it. */
#ifndef JOBPROF_INJECTOR_SPOOL_H
#define JOBPROF_INJECTOR_SPOOL_H

#include "formats/section.h"

/* The folder that the environment names, or NULL. */
const char *spool_from_environment(void);

/* Tells the collector why this process has no record. The detail may be empty. */
void spool_note_gap(const char *spool, enum gap gap, const char *detail);

/* Tells it that this program has loaded the library. */
void spool_note_library(const char *spool, enum library_kind kind, const char *name);

#endif
