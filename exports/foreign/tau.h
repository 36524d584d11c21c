/* Reads TAU's traces. What TAU calls a node is a rank. */
#ifndef JOBPROF_EXPORTS_FOREIGN_TAU_H
#define JOBPROF_EXPORTS_FOREIGN_TAU_H

#include "exports/foreign/intake.h"

/* Whether it is like tautrace.NODE.CONTEXT.THREAD.trc or events.NODE.edf. */
bool tau_is_unmerged(const char *name);

/* Reads all files in the folder that have such names. */
int tau_read_unmerged(struct intake *intake, const char *folder, struct error *err);

int tau_read_merged(struct intake *intake, const char *records_path, const char *events_path,
                    struct error *err);

#endif
