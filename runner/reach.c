#include "runner/reach.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/spool_names.h"

#define ANSWER_SECONDS 20

/* What squeue is asked for. The name comes last, since it may hold anything. */
#define JOB_FORMAT "--format=%A|%i|%U|%T|%D|%j"
enum {
    FIELD_ID,
    FIELD_LABEL,
    FIELD_UID,
    FIELD_STATE,
    FIELD_NODES,
    FIELD_NAME,
    FIELD_COUNT
};

/* One srun: a heterogeneous job has one for each component. */
struct link {
    GPid pid;
    int input;
    GIOChannel *output;
    int errors;
    unsigned nodes;
    unsigned answers_owed;
};

struct reach {
    char *name;
    unsigned nodes;
    GArray *links;
};

/* Slurm's commands take options from variables, such as those of a job that we are run in. */
static char **plain_environment(void)
{
    char **environment = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        bool finds_cluster =
            g_str_has_prefix(*name, "SLURM_CONF") || g_str_equal(*name, "SLURM_JWT");
        if (!finds_cluster &&
            (g_str_has_prefix(*name, "SLURM_") || g_str_has_prefix(*name, "SRUN_") ||
             g_str_has_prefix(*name, "SQUEUE_")))
            environment = g_environ_unsetenv(environment, *name);
    }
    return g_environ_setenv(environment, USER_SPOOL_VARIABLE, "?", TRUE);
}

/* Ctrl-C ends us, and then the probes with their input. It must not reach srun. */
static void leave_process_group(void *data)
{
    (void)data;
    setpgid(0, 0);
}

static int add_link(struct reach *reach, char **fields, const char *probe_path, struct error *err)
{
    /* A component is reached through its leader. */
    g_auto(GStrv) component = g_strsplit(fields[FIELD_LABEL], "+", 2);
    g_autofree char *job =
        g_strconcat("--jobid=", component[1] ? component[0] : fields[FIELD_ID], NULL);
    g_autofree char *group =
        component[1] ? g_strconcat("--het-group=", component[1], NULL) : g_strdup("--");
    g_autofree char *nodes = g_strconcat("--nodes=", fields[FIELD_NODES], NULL);
    g_autofree char *tasks = g_strconcat("--ntasks=", fields[FIELD_NODES], NULL);
    const char *argv[] = {"srun",
                          job,
                          nodes,
                          tasks,
                          "--ntasks-per-node=1",
                          "--overlap",
                          "--mem=0",
                          "--gres=none",
                          "--mpi=none",
                          "--profile-mpi=none",
                          "--job-name=jobprof-top",
                          "--chdir=/",
                          "--quiet",
                          group,
                          probe_path,
                          NULL};
    g_auto(GStrv) environment = plain_environment();
    g_autoptr(GError) problem = NULL;
    struct link link = {.nodes = (unsigned)strtoul(fields[FIELD_NODES], NULL, 10)};
    int output = -1;
    if (!g_spawn_async_with_pipes(
            NULL, (char **)argv, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
            leave_process_group, NULL, &link.pid, &link.input, &output, &link.errors, &problem))
        return fail(err, "%s", problem->message);
    link.output = g_io_channel_unix_new(output);
    g_io_channel_set_encoding(link.output, NULL, NULL);
    g_io_channel_set_flags(link.output, G_IO_FLAG_NONBLOCK, NULL);
    g_io_channel_set_close_on_unref(link.output, TRUE);
    g_array_append_val(reach->links, link);
    reach->nodes += link.nodes;
    if (!reach->name)
        reach->name = g_strdup(fields[FIELD_NAME]);
    return 0;
}

static char **ask_squeue(const char *job, struct error *err)
{
    g_autofree char *option = g_strconcat("--jobs=", job, NULL);
    const char *argv[] = {"squeue", "--noheader", option, JOB_FORMAT, NULL};
    g_auto(GStrv) environment = plain_environment();
    g_autofree char *output = NULL;
    g_autofree char *errors = NULL;
    g_autoptr(GError) problem = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, (char **)argv, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, &output,
                      &errors, &status, &problem))
        fail(err, "%s", problem->message);
    else if (status != 0 && !strstr(errors, "Invalid job id"))
        fail(err, "squeue has failed: %s", g_strchomp(errors));
    else if (!*output)
        fail(err, "job %s is not in the queue; if it has ended, try `jobprof report %s`", job, job);
    else
        return g_strsplit(g_strchomp(output), "\n", -1);
    return NULL;
}

static int check_job(const char *job, char **fields, struct error *err)
{
    if (strtoul(fields[FIELD_UID], NULL, 10) != getuid())
        return fail(err, "job %s is another user's", job);
    if (strchr(fields[FIELD_LABEL], '_') && !strchr(job, '_'))
        return fail(err, "job %s is of an array; name one element, as in %.*s_1", job,
                    (int)strcspn(fields[FIELD_LABEL], "_"), fields[FIELD_LABEL]);
    if (!g_str_equal(fields[FIELD_STATE], "RUNNING"))
        return fail(err, "job %s is %s, not running", job, fields[FIELD_STATE]);
    return 0;
}

struct reach *reach_open(const char *job, const char *probe_path, struct error *err)
{
    if (!g_regex_match_simple("^[0-9]+([_+][0-9]+)?$", job, G_REGEX_DOLLAR_ENDONLY, 0)) {
        fail(err, "\"%.100s\" is not a job id like 123, 123_4 or 123+1", job);
        return NULL;
    }
    g_auto(GStrv) lines = ask_squeue(job, err);
    if (!lines)
        return NULL;
    struct reach *reach = g_new0(struct reach, 1);
    reach->links = g_array_new(FALSE, FALSE, sizeof(struct link));
    signal(SIGPIPE, SIG_IGN);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "|", FIELD_COUNT);
        /* A job's name may go on in further lines, and squeue gives all of a job's components. */
        if (g_strv_length(fields) == FIELD_COUNT &&
            (!strchr(job, '+') || g_str_equal(job, fields[FIELD_LABEL])) &&
            (check_job(job, fields, err) < 0 || add_link(reach, fields, probe_path, err) < 0)) {
            reach_close(reach);
            return NULL;
        }
    }
    return reach;
}

const char *reach_job_name(const struct reach *reach)
{
    return reach->name ? reach->name : "";
}

unsigned reach_node_count(const struct reach *reach)
{
    return reach->nodes;
}

static int say_why_gone(const struct link *link, struct error *err)
{
    char text[512] = "";
    struct pollfd errors = {.fd = link->errors, .events = POLLIN};
    if (poll(&errors, 1, 1000) <= 0 || read(link->errors, text, sizeof text - 1) <= 0 ||
        strstr(text, "CANCELLED") || strstr(text, "aborted"))
        return fail(err, "the job has ended");
    return fail(err, "cannot reach the job's nodes: %.*s", (int)strcspn(text, "\n"), text);
}

static int read_answers(struct link *link, GArray *rows, gint64 deadline_us, struct error *err)
{
    while (link->answers_owed > 0) {
        g_autofree char *line = NULL;
        struct live_row row;
        GIOStatus status = g_io_channel_read_line(link->output, &line, NULL, NULL, NULL);
        int left_ms = (int)((deadline_us - g_get_monotonic_time()) / 1000);
        struct pollfd output = {.fd = g_io_channel_unix_get_fd(link->output), .events = POLLIN};
        if (status == G_IO_STATUS_AGAIN && (left_ms <= 0 || poll(&output, 1, left_ms) == 0))
            return 0;
        if (status == G_IO_STATUS_EOF || status == G_IO_STATUS_ERROR)
            return say_why_gone(link, err);
        if (line && *line == '\n')
            link->answers_owed--;
        else if (line && live_row_read(&row, line))
            g_array_append_val(rows, row);
    }
    return 0;
}

int reach_look(struct reach *reach, GArray *rows, struct error *err)
{
    struct link *links = (void *)reach->links->data;
    for (guint i = 0; i < reach->links->len; i++) {
        if (write(links[i].input, "\n", 1) != 1)
            return say_why_gone(&links[i], err);
        links[i].answers_owed = links[i].nodes;
    }
    gint64 deadline_us = g_get_monotonic_time() + (gint64)ANSWER_SECONDS * G_USEC_PER_SEC;
    unsigned silent = 0;
    for (guint i = 0; i < reach->links->len; i++) {
        if (read_answers(&links[i], rows, deadline_us, err) < 0)
            return -1;
        silent += links[i].answers_owed;
    }
    return (int)(reach->nodes - silent);
}

void reach_close(struct reach *reach)
{
    for (guint i = 0; i < reach->links->len; i++) {
        struct link *link = &g_array_index(reach->links, struct link, i);
        close(link->input);
        /* It may still be waiting for its step. */
        if (link->answers_owed)
            kill(link->pid, SIGTERM);
        waitpid(link->pid, NULL, 0);
        g_io_channel_unref(link->output);
        close(link->errors);
    }
    g_array_unref(reach->links);
    g_free(reach->name);
    g_free(reach);
}
