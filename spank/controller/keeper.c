#include "spank/controller/keeper.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "common/text.h"
#include "formats/summary.h"
#include "runner/root/helper.h"
#include "runner/root/spool.h"
#include "spank/controller/query.h"
#include "spank/controller/queue.h"
#include "spank/controller/worker.h"

#define LONGEST_PAUSE_SECONDS 4
#define REMOVAL_SECONDS 60

struct keeper {
    const char *job_spool;
    const struct job_ending *ending;
    const struct epilog_facts *epilog;
    struct job_facts facts;
    bool has_asked;
    bool has_upload;
    bool has_queued;
};

void log_for_job(uint32_t job_id, const char *text)
{
    struct stat status;
    g_autofree char *printable = text_printable(text);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%FT%T");
    if (fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode))
        dprintf(STDERR_FILENO, "[%s.%03d] jobprof: job %u: %s\n", time,
                g_date_time_get_microsecond(now) / 1000, job_id, printable);
    else
        syslog(LOG_INFO, "job %u: %s", job_id, printable);
}

static const struct job_facts *facts_of(struct keeper *keeper)
{
    struct error err;
    if (!keeper->has_asked && query_controller(&keeper->facts, keeper->ending, &err) < 0)
        log_for_job(keeper->facts.id, err.text);
    keeper->has_asked = true;
    return &keeper->facts;
}

static void queue(struct keeper *keeper, struct envelope envelope, char *summary)
{
    struct error err;
    const char *outbox = keeper->ending->outbox;
    if (!*outbox)
        return;
    envelope.facts = facts_of(keeper);
    /* Of a job that is completing, slurmctld names only the nodes whose epilog has yet to end. */
    if (keeper->epilog->node_count) {
        keeper->facts.node_count = keeper->epilog->node_count;
        SET_TEXT(keeper->facts.nodes, keeper->epilog->nodes);
    }
    envelope.node = keeper->ending->node;
    keeper->has_upload = true;
    if (queue_entry(outbox, keeper->epilog->outbox_max_mib, &envelope, summary, &err) < 0)
        log_for_job(keeper->facts.id, err.text);
    else
        keeper->has_queued = true;
}

static bool receive(int worker, void *bytes, size_t size)
{
    return recv(worker, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

static struct outcome serve(struct keeper *keeper, int worker)
{
    static char summary[SUMMARY_MAX_BYTES];
    for (struct message message; receive(worker, &message, sizeof message);) {
        if (message.kind == MESSAGE_OUTCOME) {
            TERMINATE(message.outcome.detail.text);
            return message.outcome;
        }
        if (message.kind == MESSAGE_QUESTION)
            send(worker, &facts_of(keeper)->job, sizeof(struct part_job), MSG_DONTWAIT);
        else if (message.summary_bytes > sizeof summary ||
                 !receive(worker, summary, message.summary_bytes))
            break;
        else
            queue(keeper,
                  (struct envelope){.revision = message.revision,
                                    .summary_bytes = message.summary_bytes},
                  summary);
    }
    return (struct outcome){OUTCOME_FAILED, {"the finisher's worker was killed or took too long"}};
}

static struct outcome run_worker(struct keeper *keeper, bool is_retry)
{
    int sockets[2];
    struct outcome outcome = {OUTCOME_FAILED, {"the finisher cannot start its worker"}};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0)
        return outcome;
    pid_t worker = fork();
    if (worker == 0)
        work_as_user(sockets[1], keeper->job_spool, keeper->ending, is_retry);
    close(sockets[1]);
    if (worker > 0) {
        /* The user can stop the worker, and its alarm with it. */
        struct timeval limit = {.tv_sec = HELPER_SECONDS};
        setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
        outcome = serve(keeper, sockets[0]);
        kill(worker, SIGKILL);
        /* One that hangs on a file server does not die before that answers. */
        for (int tries = 1000; tries > 0 && waitpid(worker, NULL, WNOHANG) == 0; tries--)
            usleep(1000);
    }
    close(sockets[0]);
    return outcome;
}

static struct outcome finish_profiled(struct keeper *keeper, bool is_leftover)
{
    /* Many sites' epilogs kill what the user has left running, and take the worker for that. */
    struct outcome outcome = run_worker(keeper, is_leftover);
    for (unsigned pause_s = 1; outcome.kind == OUTCOME_FAILED && pause_s <= LONGEST_PAUSE_SECONDS;
         pause_s *= 2) {
        sleep(pause_s);
        outcome = run_worker(keeper, true);
    }
    /* One node speaks for a job that has no summary. */
    if (outcome.kind != OUTCOME_DONE && keeper->ending->is_first_node && !keeper->has_queued)
        queue(keeper,
              (struct envelope){.reason = outcome.kind == OUTCOME_TOO_SHORT ? "short" : "failed"},
              NULL);
    return outcome;
}

/* A step may have been profiled on another node. The server takes that node's entry and ours for
 * one job only if they have the same start, and only slurmctld's is the same on all nodes. */
static struct outcome finish_skipped(struct keeper *keeper)
{
    keeper->facts.uid = keeper->epilog->uid;
    snprintf(keeper->facts.user, sizeof keeper->facts.user, "%u", keeper->facts.uid);
    const struct job_facts *facts = facts_of(keeper);
    if (!keeper->ending->has_other_nodes ||
        (facts->from_controller && !g_str_equal(facts->job.state, "REQUEUED")))
        queue(keeper, (struct envelope){.reason = "skipped"}, NULL);
    return (struct outcome){OUTCOME_DONE, {"no step was profiled here"}};
}

bool keep_job(const char *job_spool, const struct job_ending *ending,
              const struct epilog_facts *epilog, bool is_leftover)
{
    struct keeper keeper = {.job_spool = job_spool, .ending = ending, .epilog = epilog};
    facts_from_spool(&keeper.facts, job_spool, ending);
    struct outcome outcome =
        epilog->is_skipped ? finish_skipped(&keeper) : finish_profiled(&keeper, is_leftover);
    struct error err;
    fail(&err, "%s%s%s", outcome.kind == OUTCOME_FAILED ? "failed: " : "", outcome.detail.text,
         keeper.has_queued ? "; queued for upload" : "");
    log_for_job(ending->job_id, err.text);
    if (spool_remove(job_spool, REMOVAL_SECONDS, &err) < 0)
        log_for_job(ending->job_id, err.text);
    return keeper.has_upload;
}
