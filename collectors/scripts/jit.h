/* Names the code that a process has made at run time, from what it writes for perf: a map in /tmp,
 * or a jitdump. Java writes its map only as it ends, so they are read as late as can be. */
#ifndef JOBPROF_COLLECTORS_SCRIPTS_JIT_H
#define JOBPROF_COLLECTORS_SCRIPTS_JIT_H

#include <glib.h>
#include <sys/types.h>

#define JITDUMP_GLOB "*/jit-*.dump"

struct jit;

/* Call while the process lives. The path is that of the jitdump that it has mapped, or NULL. */
struct jit *jit_open(pid_t pid, const char *dump_path);

/* Adds the functions that have been written since the last call to those spans, and sorts them. */
void jit_read_names(struct jit *jit, GArray *functions);

#endif
