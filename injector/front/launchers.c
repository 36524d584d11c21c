/* Programs that start work elsewhere: in a container, where we try to follow, or on another node,
 * which the report must then say. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/preload.h"
#include "injector/containers/runtimes.h"
#include "injector/front/front.h"

/* Runtimes that hand their environment on to the container. Enroot gives it a fresh one. */
static const char runtimes[][12] = {"apptainer", "singularity", "ch-run"};

/* An entry cannot be taken out of the environment in place, but it can get another name. */
#define SPENT_NAME "JOBPROF_NO"
_Static_assert(sizeof SPENT_NAME == sizeof "LD_PRELOAD", "the name keeps its length");

static runtime_finisher *finish_runtime;

/* What a job starts on its other nodes by these is in no step, so the report must not call those
 * nodes idle. */
static const char shells[][8] = {"ssh", "rsh", "pdsh"};

/* How rsync, scp and git begin a word of their command for the other side. */
static const char copiers[][16] = {"--server", "scp -", "git-upload-", "git-receive-"};

/* False also without a host, as in `ssh -V`. */
static bool may_start_work(int argc, char **argv)
{
    bool has_host = false;
    for (char **word = argv + 1; *word; word++) {
        has_host |= **word != '-';
        for (size_t i = 0; i < sizeof copiers / sizeof *copiers; i++) {
            if (strncmp(*word, copiers[i], strlen(copiers[i])) == 0)
                return false;
        }
    }
    return has_host && strcmp(argv[argc - 1], "sftp") != 0;
}

static void note_gap(enum gap gap)
{
    const char *spool = spool_from_environment();
    if (spool)
        spool_note_gap(spool, gap, program_invocation_short_name);
}

static __attribute__((noinline)) void enter_container(char **argv)
{
    char folder[PATH_MAX];
    char path[PATH_MAX + sizeof CONTAINERS_LIBRARY];
    runtime_starter *start = NULL;
    if (find_library_dir(folder)) {
        snprintf(path, sizeof path, "%s" CONTAINERS_LIBRARY, folder);
        start = load_library(path, RUNTIME_STARTER_NAME);
    }
    if (start)
        finish_runtime = start(argv, folder);
    else
        note_gap(GAP_CONTAINER);
    /* In the container nothing is at our path, and the loader would say so for every command. The
     * variable is changed in place, because Go reads the strings that the kernel laid out. */
    char *preload = getenv("LD_PRELOAD");
    if (!preload)
        return;
    preload_remove(preload);
    if (!*preload)
        memcpy(preload - sizeof SPENT_NAME, SPENT_NAME "=", sizeof SPENT_NAME);
}

void finish_launcher(void)
{
    if (finish_runtime)
        finish_runtime();
}

void note_launcher(int argc, char **argv)
{
    int saved_errno = errno;
    for (size_t i = 0; argc >= 1 && i < sizeof runtimes / sizeof *runtimes; i++) {
        if (strcmp(program_invocation_short_name, runtimes[i]) == 0)
            enter_container(argv);
    }
    for (size_t i = 0; argc >= 2 && i < sizeof shells / sizeof *shells; i++) {
        if (strcmp(program_invocation_short_name, shells[i]) == 0 && may_start_work(argc, argv))
            note_gap(GAP_SSH);
    }
    errno = saved_errno;
}
