#include "injector/core/guest.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/hash.h"
#include "formats/containers.h"
#include "injector/core/kernel.h"
#include "injector/core/launch.h"

void guest_name_namespace(char name[PID_NAMESPACE_SIZE])
{
    long length = call_kernel(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/ns/pid", (long)name,
                              PID_NAMESPACE_SIZE - 1, 0, 0);
    name[length > 0 ? length : 0] = '\0';
}

uint32_t guest_number(void)
{
    char own[PID_NAMESPACE_SIZE];
    const char *outer = getenv(OUTER_PIDS_VARIABLE);
    if (!outer)
        return 0;
    guest_name_namespace(own);
    if (own[0] && strcmp(own, outer) == 0)
        return 0;
    return (uint32_t)hash_add(hash_text(own), (uint64_t)getpid()) | 1;
}

void guest_announce(const char *spool, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (snprintf(address.sun_path, sizeof address.sun_path, "%s/" PID_SOCKET, spool) >=
        (int)sizeof address.sun_path)
        return;
    long socket =
        call_kernel(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, 0, 0, 0);
    if (socket < 0)
        return;
    if (call_kernel(SYS_connect, socket, (long)&address, sizeof address, 0, 0, 0) == 0)
        call_kernel(SYS_sendto, socket, (long)name, (long)strlen(name), MSG_NOSIGNAL, 0, 0);
    call_kernel(SYS_close, socket, 0, 0, 0, 0, 0);
}

void guest_succeed_runtime(const char *spool)
{
    char name[PID_NAME_SIZE];
    char *variable = getenv(RUNTIME_PID_VARIABLE);
    long runtime = variable ? number_in(RUNTIME_PID_VARIABLE) : 0;
    if (runtime <= 0)
        return;
    snprintf(name, sizeof name, guest_number() ? GUEST_HEIR_NAME_FORMAT : HEIR_NAME_FORMAT,
             runtime);
    guest_announce(spool, name);
    /* In place, since a shell takes its variables from the list that it was started with. */
    memset(variable, '0', strlen(variable));
}
