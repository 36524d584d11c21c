#include "uploader/server.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/nobody.h"
#include "formats/part.h"
#include "uploader/http.h"
#include "uploader/token.h"

#define ROUTE "/api/v1/jobs"

/* For a child that hangs where libcurl's time-out does not reach. */
#define GRACE_SECONDS 10

int server_open(struct server *server, const struct config *config, struct error *err)
{
    int length = (int)strlen(config->server_url);
    while (length && config->server_url[length - 1] == '/')
        length--;
    *server = (struct server){
        .url = g_strdup_printf("%.*s" ROUTE, length, config->server_url),
        .token = token_read(config->token_file, err),
        .timeout_s = config->upload_timeout_seconds,
    };
    if (!server->token)
        return -1;
    g_autoptr(GError) error = NULL;
    if (config->ca_file[0] &&
        !g_file_get_contents(config->ca_file, &server->authorities, NULL, &error))
        return fail(err, "ca_file: %s", error->message);
    g_autofree char *settings = g_strconcat(server->url, server->token, server->authorities, NULL);
    server->settings_hash = g_str_hash(settings);
    return 0;
}

void server_close(struct server *server)
{
    g_free(server->url);
    g_free(server->token);
    g_free(server->authorities);
}

/* It also leaves the admin's terminal and environment. Other processes of nobody cannot trace it to
 * read the token, and it dies with its parent. */
static bool give_up_root(void)
{
    int nowhere = open("/dev/null", O_RDWR);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(nowhere, stream);
    return nowhere >= 0 && setsid() >= 0 && clearenv() == 0 && become_nobody() &&
           prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;
}

static bool receive(int child, unsigned seconds, struct answer *answer)
{
    gint64 deadline_us = g_get_monotonic_time() + (gint64)seconds * G_USEC_PER_SEC;
    for (size_t used = 0; used < sizeof *answer;) {
        struct pollfd readable = {.fd = child, .events = POLLIN};
        gint64 left_ms = (deadline_us - g_get_monotonic_time()) / 1000;
        ssize_t length = poll(&readable, 1, (int)MAX(left_ms, 0)) > 0
                             ? read(child, (char *)answer + used, sizeof *answer - used)
                             : 0;
        if (length <= 0)
            return false;
        used += (size_t)length;
    }
    TERMINATE(answer->cause);
    for (size_t i = 0; i < BATCH_MAX_ENTRIES; i++)
        TERMINATE(answer->results[i].reason);
    return true;
}

struct answer *server_post(const struct server *server, const struct iovec *entries, unsigned count,
                           int lock)
{
    struct answer *answer = g_new0(struct answer, 1);
    int sockets[2] = {-1, -1};
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 ? fork() : -1;
    if (child == 0) {
        close(lock);
        close(sockets[0]);
        if (give_up_root())
            http_post(server, entries, count, answer);
        else
            snprintf(answer->cause, sizeof answer->cause, "cannot become user nobody: %m");
        send(sockets[1], answer, sizeof *answer, MSG_NOSIGNAL);
        _exit(EXIT_SUCCESS);
    }
    if (child < 0)
        snprintf(answer->cause, sizeof answer->cause, "cannot start a process to send: %m");
    close(sockets[1]);
    if (child > 0) {
        if (!receive(sockets[0], server->timeout_s + GRACE_SECONDS, answer))
            *answer = (struct answer){.cause = "the process that sends was killed or hung"};
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    close(sockets[0]);
    return answer;
}
