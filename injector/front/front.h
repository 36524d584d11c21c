/* The library that is preloaded into every process of a job, shells and compilers too. It waits for
 * the library of a source to be loaded, and hands that to a back end. It exports none of their
 * names, so a program that looks for MPI finds what it would have found without us. It also notes
 * which libraries and programs are used, and keeps itself out of programs that could not load it.
 */
#ifndef JOBPROF_INJECTOR_FRONT_FRONT_H
#define JOBPROF_INJECTOR_FRONT_FRONT_H

#include <limits.h>
#include <sys/resource.h>

#include "injector/sources.h"

/* The folder of our libraries, which has the preload folder in it. */
bool find_library_dir(char folder[PATH_MAX]);

/* Returns the symbol's address, or with no symbol the library's handle. NULL on failure. */
void *load_library(const char *path, const char *symbol);

bool has_known_abi(const struct source *source, const struct object *library);

/* Attaches a back end to the library at that address, or leaves the library untouched and the
 * reason in the spool. A source gets one back end at a time. Returns 1 if it has attached one.
 * Needs a side stack. */
int attach(unsigned source_number, uintptr_t address, bool another_is_attached);

/* Tells the back ends that a new library may lie where a closed one did. */
void tell_of_reload(void);

/* Call for each new object, in the loader's order, from a callback of dl_iterate_phdr. Keeps errno.
 */
void note_library(struct dl_phdr_info *info);

/* Likewise. */
void note_interpreter(const struct dl_phdr_info *info);

/* Call once, as the process starts, and after that. A later call could displace a process that the
 * program has itself told Yama to admit, as Open MPI does. */
void interpreters_start(void);

/* Call once, as the process starts. A container's runtime may start anew. Keeps errno. */
void note_launcher(int argc, char **argv);

/* Call before an execvp, by which a runtime may start its container's command. */
void finish_launcher(void);

/* Call once, as the process starts. Keeps errno. */
void programs_start(void);

/* After this, no note makes a system call. */
void programs_stop(void);

/* Call before an exec, and the second if that returns. These four keep errno, take no lock and are
 * no points of cancellation. */
void note_exec(const char *path);
void note_failed_exec(void);

/* The time is that before the call, by CLOCK_BOOTTIME. */
void note_spawn(pid_t child, const char *path, uint64_t boot_ns);

/* Call when a wait has told of it. */
void note_end(pid_t child, int status, const struct rusage *usage);

#endif
