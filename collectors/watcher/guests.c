#include "collectors/watcher/guests.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "collectors/watcher/proc.h"
#include "formats/containers.h"

/* A process sends its name right after it connects, unless it loses its CPU in between. */
#define NAME_WAIT_MS 1000

int guests_listen(const char *step_spool)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int folder = open(step_spool, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    /* The folder's own path may be too long for an address. */
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" PID_SOCKET, folder);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener >= 0 && (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
                          listen(listener, SOMAXCONN) != 0)) {
        close(listener);
        listener = -1;
    }
    close(folder);
    return listener;
}

/* Returns false if it had to wait in vain. */
static bool take_guest(int guest, const char *step_spool)
{
    char name[PID_NAME_SIZE] = "";
    struct ucred peer = {0};
    if (poll(&(struct pollfd){guest, POLLIN, 0}, 1, NAME_WAIT_MS) <= 0)
        return false;
    if (recv(guest, name, sizeof name - 1, 0) <= 0 || strchr(name, '/') ||
        getsockopt(guest, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return true;
    char path[PATH_MAX];
    char pid[16];
    snprintf(path, sizeof path, "%s/" PID_NOTE_PREFIX "%s", step_spool, name);
    snprintf(pid, sizeof pid, "%d", peer.pid);
    unlink(path);
    (void)!symlink(pid, path);
    return true;
}

void guests_take(int socket, const char *step_spool)
{
    bool goes_on = socket >= 0;
    for (int i = 0; goes_on && i < SOMAXCONN; i++) {
        int guest = accept4(socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (guest < 0)
            return;
        goes_on = take_guest(guest, step_spool);
        close(guest);
    }
}

/* The line has an id for each namespace, the innermost last. */
pid_t guest_thread_id(pid_t pid, pid_t thread)
{
    char text[4096];
    kernel_file_read(text, sizeof text, "/proc/%d/task/%d/status", pid, thread);
    const char *line = strstr(text, "\nNSpid:");
    const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : thread;
}
