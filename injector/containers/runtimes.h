/* The library that the front library loads into a container's runtime as that starts. A runtime
 * has to be given our mounts among its arguments, so it is started anew with them. */
#ifndef JOBPROF_INJECTOR_CONTAINERS_RUNTIMES_H
#define JOBPROF_INJECTOR_CONTAINERS_RUNTIMES_H

#include "injector/containers/entry.h"

#define CONTAINERS_LIBRARY "/libjobprof-containers.so"

/* For a runtime that is itself in the container when it executes the command. */
typedef void runtime_finisher(void);

/* Returns only if the runtime is to go on as it is, and then with a finisher or NULL. The name
 * changes with the arguments, as a back end's does. */
#define RUNTIME_STARTER_NAME "jobprof_start_runtime_1"
typedef runtime_finisher *runtime_starter(char **argv, const char *library_dir);

/* The rest is for the library itself. */

struct runtime {
    char **argv;
    const char *program; /* its file, without links */
    const char *name;    /* of that */
    const char *library_dir;
};

void start_apptainer(const struct runtime *runtime);
runtime_finisher *start_charliecloud(const struct runtime *runtime);

#endif
