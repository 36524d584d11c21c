/* jobprof-mail, Slurm's MailProg. Slurm asks for a job's last mail before the epilog, and so before
 * the job has been uploaded. This returns at once, and leaves a process to wait for the server. */
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "common/common.h"
#include "common/text.h"
#include "formats/summary.h"
#include "mail/message.h"
#include "uploader/server.h"

#define MAX_WAITING 256
#define REQUEST_SECONDS 5
#define FIRST_PAUSE_MS 250
#define LONGEST_PAUSE_MS 5000

/* A job that ended longer before its mail is an earlier one with the same id. */
#define RECENT_S 600

static const char usage[] =
    "Usage: jobprof-mail [--config FILE] [--foreground] -s SUBJECT ADDRESS\n"
    "Slurm's MailProg. Adds a job's verdict, findings and link to the mail about its end.\n"
    "\n"
    "  --config FILE  Read this, and not " SYSCONFDIR "/jobprof.conf\n"
    "  --foreground   Wait until the mail is sent, and print any problem\n";

struct request {
    const char *config_file;
    bool in_foreground;
    struct mail message;
};

static volatile sig_atomic_t is_told_to_end;

static void log_problem(const char *message)
{
    g_autofree char *printable = text_printable(message);
    syslog(LOG_WARNING, "%s", printable);
}

static const char *variable(const char *name)
{
    return getenv(name) ? getenv(name) : "";
}

/* Slurm prints a job that never had nodes with "(null)". */
static bool is_about_an_end(void)
{
    const char *type = variable("SLURM_JOB_MAIL_TYPE");
    const char *nodes = variable("SLURM_JOB_NODELIST");
    return (g_str_equal(type, "Ended") || g_str_equal(type, "Failed")) && *nodes &&
           !g_str_equal(nodes, "(null)");
}

static void add_escaped(GString *text, const char *lead, const char *name)
{
    g_string_append_uri_escaped(g_string_append(text, lead), variable(name), NULL, FALSE);
}

/* Only the subject's start tells the mail about a whole array from that about one element. */
static char *path_of_job(const char *subject)
{
    bool is_array = g_str_has_prefix(subject, "Slurm Array Summary ");
    g_autoptr(json_t) from = summary_time((uint64_t)(time(NULL) - RECENT_S));
    GString *path = g_string_new(NULL);
    add_escaped(path, "/", "SLURM_CLUSTER_NAME");
    add_escaped(path, "/", is_array ? "SLURM_ARRAY_JOB_ID" : "SLURM_JOB_ID");
    add_escaped(path, "/mail?user=", "SLURM_JOB_USER");
    g_string_append_printf(path, "&from=%s", json_string_value(from));
    if (is_array)
        g_string_append(path, "&about=array");
    else
        add_escaped(path, "&attempt=", "SLURM_JOB_RESTART_COUNT");
    return g_string_free(path, FALSE);
}

static json_t *await_job(const struct server *server, const char *path, unsigned wait_s,
                         struct error *err)
{
    gint64 until_us = g_get_monotonic_time() + (gint64)wait_s * G_USEC_PER_SEC;
    for (gint64 pause_ms = FIRST_PAUSE_MS;; pause_ms = MIN(pause_ms * 3 / 2, LONGEST_PAUSE_MS)) {
        bool is_final = false;
        json_t *answer = server_get(server, path, &is_final, err);
        gint64 left_ms = (until_us - g_get_monotonic_time()) / 1000;
        if (answer || is_final || left_ms <= 0 || is_told_to_end)
            return answer;
        /* A signal ends this. */
        usleep((useconds_t)MIN(pause_ms, left_ms) * 1000);
    }
}

/* What the server has to say of the job, which may be nothing. */
static char *fetch_body(struct config *config, const char *subject, struct error *err)
{
    if (!*config->mail_token_file) {
        fail(err, "mail_token_file is not set");
        return NULL;
    }
    struct server server;
    g_strlcpy(config->node.token_file, config->mail_token_file, sizeof config->node.token_file);
    config->upload_timeout_seconds = REQUEST_SECONDS;
    g_autofree char *path = path_of_job(subject);
    g_autoptr(json_t) answer = server_open(&server, config, err) < 0
                                   ? NULL
                                   : await_job(&server, path, config->mail_wait_seconds, err);
    server_close(&server);
    if (!answer || !*text_at(answer, "text"))
        return answer ? g_strdup("") : NULL;
    const char *url = *config->dashboard_url ? config->dashboard_url : config->server_url;
    return g_strdup_printf("%s\n%s%s%s\n", text_at(answer, "text"), url,
                           g_str_has_suffix(url, "/") ? "" : "/", text_at(answer, "link"));
}

static int send_mail(struct request *request, struct config *config, bool may_wait)
{
    struct error err;
    g_autofree char *body = NULL;
    if (may_wait && *config->server_url && is_about_an_end() &&
        !(body = fetch_body(config, request->message.subject, &err))) {
        fail(&err, "job %s gets Slurm's plain mail: %s", variable("SLURM_JOB_ID"), err.text);
        log_problem(err.text);
    }
    request->message.body = body ? body : "";
    request->message.from = *config->mail_from ? config->mail_from : NULL;
    if (mail_send(&request->message, *config->sendmail ? config->sendmail : DEFAULT_SENDMAIL,
                  &err) == 0)
        return EXIT_SUCCESS;
    fail(&err, "cannot send the mail of job %s: %s", variable("SLURM_JOB_ID"), err.text);
    log_problem(err.text);
    return EXIT_FAILURE;
}

/* A large array may end at once while the server is down, so the processes that stay are counted.
 * Each holds the name of an abstract socket, which needs no folder and goes when its holder does.
 */
static bool take_place(void)
{
    int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (int place = 0; holder >= 0 && place < MAX_WAITING; place++) {
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "jobprof-mail.%u.%d", geteuid(),
                 place);
        if (bind(holder, (struct sockaddr *)&address, sizeof address) == 0)
            return true;
    }
    return false;
}

/* Slurm reads its MailProg's output to the end, and then kills the process group. So this exits
 * only once the process that goes on is in a session of its own, and that one closes the output.
 * Returns in that process, or with false if there is none. */
static bool detach(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    pid_t child = null < 0 ? -1 : fork();
    int status = 0;
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        exit(EXIT_SUCCESS);
    if (child != 0)
        return false;
    pid_t grandchild = setsid() < 0 ? -1 : fork();
    if (grandchild != 0)
        _exit(grandchild < 0);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        dup2(null, descriptor);
    return true;
}

static void note_end(int number G_GNUC_UNUSED)
{
    is_told_to_end = true;
}

/* Stopping slurmctld's service ends all of its processes, and the mail must still go out. Slurm's
 * threads block signals, which a child may inherit. */
static void hurry_when_told_to_end(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = note_end}, NULL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* A user chooses the address, so nothing after the subject is an option. */
static struct request read_arguments(int argc, char **argv)
{
    static const struct option options[] = {{"config", required_argument, NULL, 'c'},
                                            {"foreground", no_argument, NULL, 'f'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'V'},
                                            {0}};
    struct request request = {.config_file = SYSCONFDIR "/jobprof.conf"};
    int option = 0;
    while (option != 's' && (option = getopt_long(argc, argv, "+s:", options, NULL)) >= 0) {
        if (option == 'h' || option == 'V') {
            fputs(option == 'h' ? usage : PACKAGE_STRING "\n", stdout);
            exit(EXIT_SUCCESS);
        }
        if (option == '?')
            break;
        request.config_file = option == 'c' ? optarg : request.config_file;
        request.in_foreground |= option == 'f';
    }
    if (option != 's' || optind != argc - 1) {
        fputs(usage, stderr);
        exit(EXIT_USAGE);
    }
    request.message = (struct mail){.subject = optarg, .to = argv[optind]};
    return request;
}

int main(int argc, char **argv)
{
    static struct config config;
    struct request request = read_arguments(argc, argv);
    openlog("jobprof-mail", LOG_PERROR, LOG_MAIL);
    hurry_when_told_to_end();
    /* Without a place it sends the plain mail itself, as the program that it stands in for would.
     */
    bool may_wait = request.in_foreground || (take_place() && detach());
    config_load(&config, request.config_file, 0, NULL, log_problem);
    int status = send_mail(&request, &config, may_wait);
    config_release(&config);
    return status;
}
