/* jobprof-helper [JOB_SPOOL], with a struct request on stdin. With the argument, a step has ended
 * on this node. Without it, srun is exiting, and the helper runs as the user from the start. */
#include <stdlib.h>
#include <unistd.h>

#include "collectors/collect.h"
#include "common/text.h"
#include "runner/deliver.h"
#include "runner/root/helper.h"
#include "runner/root/spool.h"

static struct request request;

static void say_printable(const char *message)
{
    g_autofree char *printable = text_printable(message);
    helper_say(printable);
}

static int after_step(const char *job_spool, struct error *err)
{
    char user_spool[PATH_MAX];
    /* Held until we exit, so that the job's finisher waits for us. */
    spool_lock(job_spool, false);
    if (helper_detach(err) < 0)
        return -1;
    helper_leave_cgroup();
    if (helper_become_user(job_spool, HELPER_SECONDS, user_spool, err) < 0 ||
        request_read(STDIN_FILENO, &request, err) < 0)
        return -1;
    collect_cgroup(&request);
    /* Nobody waits for a profile by default. If we are killed, the finisher collects the step. */
    if (request.step.flags & STEP_BY_DEFAULT)
        helper_release_hook();
    return end_step(&request, user_spool, say_printable, err);
}

static int after_launch(struct error *err)
{
    helper_bound_self(HELPER_SECONDS);
    return request_read(STDIN_FILENO, &request, err) < 0 ? -1 : end_launch(&request, err);
}

int main(int argc, char **argv)
{
    struct error err;
    helper_begin();
    int result = argc > 1 ? after_step(argv[1], &err) : after_launch(&err);
    if (result < 0)
        say_printable(err.text);
    helper_release_hook();
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
