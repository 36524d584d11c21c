/* The traceback that a Python process has printed as it failed; see formats/script.h. */
#ifndef JOBPROF_COLLECTORS_FAILURE_TRACEBACK_H
#define JOBPROF_COLLECTORS_FAILURE_TRACEBACK_H

#include <glib.h>

#include "formats/failure.h"

/* Of struct part_frame, the innermost first; empty if there is none that goes with this failure.
 * Sets the failure's exception. */
GArray *traceback_read(const char *step_spool, int pid, struct part_failure *failure);

#endif
