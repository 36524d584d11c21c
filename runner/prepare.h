/* The environment that makes a command's processes record themselves. Uses libc alone. */
#ifndef JOBPROF_RUNNER_PREPARE_H
#define JOBPROF_RUNNER_PREPARE_H

#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

/* The environment to change, which need not be this process's. */
struct environment {
    void *context;
    char **(*list)(void *context);
    int (*set)(void *context, const char *name, const char *value); /* NULL unsets; 0 is success */
};

/* This process's. */
extern const struct environment own_environment;

struct injection {
    const char *library_dir;
    const char *spool;        /* the step's folder, which is made if need be */
    unsigned long precedence; /* higher than that of any step that this one was started from */
    unsigned modes;
    const char *excluded_programs; /* these three may be NULL */
    const char *filter;
    const char *calls;
    unsigned spool_max_mib;      /* these two may be 0 */
    uint64_t memory_limit_bytes; /* of the step on this node */
    bool spares_containers;
    bool is_for_hook; /* of the container that the command is put in, which adds the preload */
    const char *job_mounts; /* of that container; may be NULL */
};

/* Takes out all that an enclosing profile put in. */
void prepare_plain(const struct environment *environment);

/* On failure the environment is a plain one. */
int prepare_profiled(const struct environment *environment, const struct injection *injection,
                     struct error *err);

/* NULL if the variable is not set. */
const char *environment_get(const struct environment *environment, const char *name);

#endif
