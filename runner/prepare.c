#include "runner/prepare.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/modes.h"
#include "common/preload.h"
#include "formats/release.h"

#define NAME_SIZE 64
#define USUAL_SPOOL_MIB 256

static char **list_variables(void *context)
{
    (void)context;
    return environ;
}

static int set_variable(void *context, const char *name, const char *value)
{
    (void)context;
    return value ? setenv(name, value, 1) : unsetenv(name);
}

const struct environment own_environment = {.list = list_variables, .set = set_variable};

const char *environment_get(const struct environment *environment, const char *name)
{
    size_t length = strlen(name);
    for (char **entry = environment->list(environment->context); entry && *entry; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    }
    return NULL;
}

static bool find_spool_variable(char *const *list, char name[NAME_SIZE])
{
    for (; list && *list; list++) {
        size_t length = strcspn(*list, "=");
        if (strncmp(*list, SPOOL_VARIABLE_PREFIX, strlen(SPOOL_VARIABLE_PREFIX)) == 0 &&
            length < NAME_SIZE && (*list)[length] == '=') {
            snprintf(name, NAME_SIZE, "%.*s", (int)length, *list);
            return true;
        }
    }
    return false;
}

static void unset_spools(const struct environment *environment)
{
    char name[NAME_SIZE];
    while (find_spool_variable(environment->list(environment->context), name)) {
        if (environment->set(environment->context, name, NULL) != 0)
            return;
    }
}

static const char *preload_of(const struct environment *environment)
{
    const char *preload = environment_get(environment, "LD_PRELOAD");
    return preload ? preload : "";
}

void prepare_plain(const struct environment *environment)
{
    static const char *const variables[] = {
        MODES_VARIABLE,       EXCLUDED_VARIABLE,      FILTER_VARIABLE,      CALLS_VARIABLE,
        LOG_ROOM_VARIABLE,    NO_CONTAINERS_VARIABLE, JOB_PRELOAD_VARIABLE, JOB_MOUNTS_VARIABLE,
        OUTER_SPOOL_VARIABLE, OUTER_PIDS_VARIABLE,    RUNTIME_PID_VARIABLE, RELEASE_VARIABLE};
    unset_spools(environment);
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        environment->set(environment->context, variables[i], NULL);
    if (!preload_has_ours(preload_of(environment)))
        return;
    char *preload = strdup(preload_of(environment));
    if (!preload)
        return;
    preload_remove(preload);
    environment->set(environment->context, "LD_PRELOAD", *preload ? preload : NULL);
    free(preload);
}

/* A preload that the loader cannot find makes it print an error for every command. */
static int check_library(const char *library_dir, const char *name, struct error *err)
{
    if (strpbrk(library_dir, ": $"))
        return fail(err, "LD_PRELOAD cannot name %s, which has a space, a colon or a dollar sign",
                    library_dir);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s" PRELOAD_FOLDER NATIVE_LIB "/%s", library_dir, name);
    return access(path, R_OK) == 0 ? 0 : fail(err, "cannot read %s: %m", path);
}

/* After the user's own entries, some of which must come first. */
static int add_preload(const struct environment *environment, const char *library_dir,
                       const char *path)
{
    const char *own = preload_of(environment);
    char *preload = NULL;
    if (asprintf(&preload, "%s%s%s%s", own, *own ? ":" : "", library_dir, path) < 0)
        return -1;
    int result = environment->set(environment->context, "LD_PRELOAD", preload);
    free(preload);
    return result;
}

static int set_if_given(const struct environment *environment, const char *name, const char *value)
{
    return value ? environment->set(environment->context, name, value) : 0;
}

/* The other half of the spool is for the totals and the parts. What ranks take of it is charged to
 * the job, so they may have only 1% of its memory. */
static int set_log_limits(const struct environment *environment, const struct injection *injection)
{
    uint64_t spool_mib = injection->spool_max_mib ? injection->spool_max_mib : USUAL_SPOOL_MIB;
    uint64_t spool_kib = spool_mib * 1024 / 2;
    uint64_t memory_kib = injection->memory_limit_bytes / 1024 / 100;
    char limits[NAME_SIZE];
    snprintf(limits, sizeof limits, "%" PRIu64 " %" PRIu64, spool_kib,
             memory_kib ? memory_kib : spool_kib);
    return set_if_given(environment, LOG_ROOM_VARIABLE,
                        injection->modes & PER_CALL_MODES ? limits : NULL);
}

static int add_preloads(const struct environment *environment, const struct injection *injection)
{
    if (injection->is_for_hook)
        return set_if_given(environment, JOB_MOUNTS_VARIABLE, injection->job_mounts) ||
               set_if_given(environment, JOB_PRELOAD_VARIABLE,
                            environment_get(environment, "LD_PRELOAD"));
    return add_preload(environment, injection->library_dir, FRONT_LIBRARY_PATH) ||
           ((injection->modes & MODE_IO) &&
            add_preload(environment, injection->library_dir, IO_LIBRARY_PATH));
}

int prepare_profiled(const struct environment *environment, const struct injection *injection,
                     struct error *err)
{
    prepare_plain(environment);
    bool wraps_io = injection->modes & MODE_IO;
    if (check_library(injection->library_dir, FRONT_LIBRARY_NAME, err) < 0 ||
        (wraps_io && check_library(injection->library_dir, IO_LIBRARY_NAME, err) < 0))
        return -1;
    if (mkdir(injection->spool, 0700) != 0 && errno != EEXIST)
        return fail(err, "cannot make %s: %m", injection->spool);
    char name[NAME_SIZE];
    char modes[NAME_SIZE];
    snprintf(name, sizeof name, SPOOL_VARIABLE_PREFIX "%lu", injection->precedence);
    snprintf(modes, sizeof modes, "%u", injection->modes);
    if (environment->set(environment->context, name, injection->spool) != 0 ||
        environment->set(environment->context, MODES_VARIABLE, modes) != 0 ||
        environment->set(environment->context, RELEASE_VARIABLE, RELEASE) != 0 ||
        set_if_given(environment, EXCLUDED_VARIABLE, injection->excluded_programs) != 0 ||
        set_if_given(environment, FILTER_VARIABLE, injection->filter) != 0 ||
        set_if_given(environment, CALLS_VARIABLE, injection->calls) != 0 ||
        set_log_limits(environment, injection) != 0 ||
        set_if_given(environment, NO_CONTAINERS_VARIABLE,
                     injection->spares_containers ? "1" : NULL) != 0 ||
        add_preloads(environment, injection) != 0) {
        prepare_plain(environment);
        return fail(err, "cannot change the command's environment");
    }
    return 0;
}
