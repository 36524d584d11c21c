/* Sums up a running step's processes by their programs. The processes' own notes
 * (formats/programs.h) are exact, and the family's polls stand in for what has none: the tasks,
 * orphans, and what is still running at the end. It uses libc alone. */
#ifndef JOBPROF_COLLECTORS_PROGRAMS_PROGRAMS_H
#define JOBPROF_COLLECTORS_PROGRAMS_PROGRAMS_H

#include "collectors/watcher/family.h"

struct programs;

/* Makes the pipe, so call it before the tasks start. Returns NULL if it cannot. */
struct programs *programs_create(const char *step_spool);

/* Empties the pipe. Returns the time within which that should be done again. */
uint64_t programs_read_notes(struct programs *programs);

/* Call after that, and after the family's poll. */
void programs_take_family(struct programs *programs, const struct family *family);

/* Whether a note has asked for a snapshot since the last call. */
bool programs_take_snapshot_wish(struct programs *programs);

/* How many the processes have written into the pipe. */
uint64_t programs_note_bytes(const struct programs *programs);

/* The content of PROGRAMS_FILE from a struct programs, as if all that still run ended now. */
void programs_write(const void *data, FILE *file);

void programs_destroy(struct programs *programs);

#endif
