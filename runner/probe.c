/* jobprof-probe: one task on each node of a job, for `jobprof top`. For each line on its stdin it
 * prints the node's rows. It runs as the user. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/collect.h"
#include "collectors/mpi/ranks.h"
#include "collectors/snapshot/snapshot.h"
#include "collectors/symbols/images.h"
#include "common/files.h"
#include "runner/waiting.h"

static void print_rows(const char *user_spool, bool with_stacks)
{
    struct error err;
    g_autoptr(live_t) live = live_create();
    g_autoptr(GPtrArray) names = folder_list(user_spool, "*" BEGUN_SUFFIX, &err);
    for (guint i = 0; names && i < names->len; i++) {
        static struct request request;
        g_autofree char *path = g_build_filename(user_spool, names->pdata[i], NULL);
        if (waiting_read_request(path, &request, &err) < 0)
            continue;
        struct live_row row = {0};
        SET_TEXT(row.step, request.step.step);
        SET_TEXT(row.node, request.step.node);
        step_app(row.app, &request);
        path[strlen(path) - strlen(BEGUN_SUFFIX)] = '\0';
        images_set_spool(path);
        guint first_row = live->rows->len;
        collect_live(live->rows, path, row);
        if (with_stacks)
            snapshot_add_live(live, first_row, path);
    }
    live_write(stdout, live);
    fflush(stdout);
}

/* So that Slurm's accounts show no failed step in a job that ends while it is watched. */
static void leave(int number)
{
    (void)number;
    _exit(EXIT_SUCCESS);
}

int main(void)
{
    const char *user_spool = getenv(USER_SPOOL_VARIABLE);
    signal(SIGTERM, leave);
    /* If the job runs out of memory, we are the one to go. */
    g_autoptr(FILE) score = fopen("/proc/self/oom_score_adj", "we");
    if (score)
        dprintf(fileno(score), "1000");
    for (char line[8]; fgets(line, sizeof line, stdin);)
        print_rows(user_spool ? user_spool : "", line[0] == LIVE_ASKS_FOR_STACKS);
    return EXIT_SUCCESS;
}
