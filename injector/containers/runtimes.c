#include "injector/containers/runtimes.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

__attribute__((visibility("default"))) runtime_starter jobprof_start_runtime_1;

/* By the file and not the name: Apptainer is also called singularity, and a program that the loader
 * was told to run cannot be started anew. */
runtime_finisher *jobprof_start_runtime_1(char **argv, const char *library_dir)
{
    static char program[PATH_MAX];
    const char *name = realpath("/proc/self/exe", program) ? strrchr(program, '/') + 1 : "";
    struct runtime runtime = {argv, program, name, library_dir};
    struct entry entry;
    if (strcmp(name, "ch-run") == 0)
        return start_charliecloud(&runtime);
    if (strcmp(name, "apptainer") == 0 || strcmp(name, "singularity") == 0)
        start_apptainer(&runtime);
    else if (entry_begin(&entry, program_invocation_short_name, library_dir))
        entry_refuse(&entry, GAP_CONTAINER, NULL);
    return NULL;
}
