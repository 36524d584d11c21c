/* jobprof-watcher JOB_SPOOL: watches one step on this node, as the job's user. Its stdin is a pipe
 * from slurmstepd, with a struct watch_order and then each task's pid. It ends when that closes. */
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/watcher/watcher.h"
#include "formats/clock.h"
#include "runner/root/helper.h"
#include "runner/spool_names.h"

static void watch(struct watcher *watcher)
{
    struct pollfd tasks = {.fd = STDIN_FILENO, .events = POLLIN};
    for (;;) {
        pid_t task = 0;
        if (poll(&tasks, 1, watcher_look_if_due(watcher)) <= 0)
            continue;
        if (read(STDIN_FILENO, &task, sizeof task) != sizeof task)
            return;
        watcher_add_task(watcher, task);
    }
}

int main(int argc, char **argv)
{
    struct error err = {"jobprof-watcher is run by jobprof's Slurm plugin, not by hand"};
    helper_begin();
    if (argc != 2 || helper_detach(&err) < 0) {
        helper_say(err.text);
        return EXIT_FAILURE;
    }
    /* Leaving a cgroup takes milliseconds, and until then we are too small to matter. */
    helper_release_hook();
    helper_leave_cgroup();

    char user_spool[PATH_MAX];
    struct watch_order order;
    if (helper_become_user(argv[1], 0, user_spool, &err) < 0 ||
        read(STDIN_FILENO, &order, sizeof order) != sizeof order || order.format != WATCH_FORMAT)
        return EXIT_FAILURE;
    TERMINATE(order.step);
    char step_spool[2 * PATH_MAX];
    snprintf(step_spool, sizeof step_spool, "%s/" STEP_SPOOL_FORMAT, user_spool, order.step);
    struct watcher *watcher = watcher_create(step_spool, &order);
    if (!watcher)
        return EXIT_FAILURE;
    watch(watcher);
    watcher_destroy(watcher);
    return EXIT_SUCCESS;
}
