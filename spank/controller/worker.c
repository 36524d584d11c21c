#include "spank/controller/worker.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <syslog.h>
#include <unistd.h>

#include "common/text.h"
#include "runner/root/helper.h"

static int keeper_socket;

/* Nobody is listening any more when a job has ended. */
static void tell_syslog(const char *message)
{
    g_autofree char *printable = text_printable(message);
    syslog(LOG_WARNING, "%s", printable);
}

static void send_bytes(const void *bytes, size_t size)
{
    if (send(keeper_socket, bytes, size, 0) != (ssize_t)size)
        syslog(LOG_WARNING, "cannot reach the finisher's keeper: %m");
}

static void ask(struct part_job *job)
{
    send_bytes(&(struct message){.kind = MESSAGE_QUESTION}, sizeof(struct message));
    if (recv(keeper_socket, job, sizeof *job, MSG_WAITALL) != sizeof *job)
        *job = (struct part_job){0};
}

static void upload(const char *summary, uint32_t revision)
{
    struct message message = {MESSAGE_UPLOAD, revision, (uint32_t)strlen(summary), {0}};
    send_bytes(&message, sizeof message);
    send_bytes(summary, message.summary_bytes);
}

void work_as_user(int keeper, const char *job_spool, const struct job_ending *ending, bool is_retry)
{
    /* The spool's lock and slurmd's log are not for the user. */
    dup2(keeper, STDIN_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    closelog();
    helper_begin();
    keeper_socket = STDIN_FILENO;
    openlog("jobprof", LOG_PID, LOG_DAEMON);

    char user_spool[PATH_MAX];
    struct message last = {.kind = MESSAGE_OUTCOME, .outcome.kind = OUTCOME_FAILED};
    if (helper_become_user(job_spool, HELPER_SECONDS, user_spool, &last.outcome.detail) == 0)
        last.outcome =
            finish_job(user_spool, &(struct finisher){ending, ask, upload, tell_syslog, is_retry});
    send_bytes(&last, sizeof last);
    _exit(EXIT_SUCCESS);
}
