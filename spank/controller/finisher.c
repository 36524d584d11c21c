/* jobprof-finisher JOB_SPOOL: started by a node's epilog, with a struct job_ending on stdin. It
 * goes on in the background. */
#include <glib.h>
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

#include "runner/root/helper.h"
#include "runner/root/spool.h"
#include "spank/controller/keeper.h"
#include "spank/controller/queue.h"
#include "spank/controller/sweep.h"

/* For a step or its helper that is still at work. */
#define LOCK_WAIT_SECONDS 30
#define LOCK_PAUSE_US 10000

static int wait_for_lock(const char *job_spool)
{
    int lock = -1;
    for (int tries = LOCK_WAIT_SECONDS * (G_USEC_PER_SEC / LOCK_PAUSE_US); tries > 0; tries--) {
        if ((lock = spool_lock(job_spool, true)) >= 0)
            break;
        usleep(LOCK_PAUSE_US);
    }
    /* Shared, it still keeps a sweep away. */
    return lock >= 0 ? lock : spool_lock(job_spool, false);
}

int main(int argc, char **argv)
{
    static struct job_ending ending;
    struct error err = {"jobprof-finisher is run by jobprof's Slurm plugin, not by hand"};
    helper_begin();
    if (argc != 2 || job_ending_read(STDIN_FILENO, &ending, &err) < 0 || helper_detach(&err) < 0) {
        helper_say(err.text);
        return EXIT_FAILURE;
    }
    helper_leave_cgroup();
    helper_bound_self(0);
    openlog("jobprof", LOG_PID, LOG_DAEMON);

    /* If it can be, the spool is out of the way before the epilog lets the next attempt start. */
    char job_spool[PATH_MAX];
    SET_TEXT(job_spool, argv[1]);
    bool is_free = spool_lock(job_spool, true) >= 0;
    if (!is_free) {
        helper_release_hook();
        wait_for_lock(job_spool);
    }
    int result = spool_retire(job_spool, &err);
    if (is_free)
        helper_release_hook();
    if (result < 0) {
        log_for_job(ending.job_id, err.text);
        return EXIT_FAILURE;
    }
    static struct epilog_facts epilog;
    spool_load_epilog(job_spool, &epilog);
    bool has_upload = keep_job(job_spool, &ending, &epilog, false);
    g_autofree char *node_spool = g_path_get_dirname(job_spool);
    has_upload |= sweep_leftovers(node_spool, &ending, &epilog);
    if (has_upload && epilog.starts_uploader)
        queue_send(&ending, &epilog);
    return EXIT_SUCCESS;
}
