/* The Python frames of the calling thread, for the call sites of mpi4py. A thread's own frames do
 * not change while it is in a call, so this needs no GIL. Each needs a side stack. */
#ifndef JOBPROF_INJECTOR_CORE_PYTHON_FRAMES_H
#define JOBPROF_INJECTOR_CORE_PYTHON_FRAMES_H

#include "common/script.h"

/* Call before the others. Returns false unless the process has a Python that is known. */
bool python_frames_start(void);

/* The innermost first. Returns how many there are. */
size_t python_frames_take(struct script_position *positions, size_t most);

/* Returns false if it is none of the script's. */
bool python_frames_describe(const struct script_position *position, struct script_line *line);

#endif
