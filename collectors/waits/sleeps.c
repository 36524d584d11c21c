/* /proc/PID/wchan names the kernel's function that sleeps, and anyone of the same user may read it.
 * /proc/PID/syscall has the call with its arguments, but Yama may forbid that. Either is enough for
 * most sleeps, and only the second tells the file. */
#include "collectors/waits/sleeps.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "collectors/watcher/proc.h"
#include "common/names.h"

/* Beside enum wait_kind. */
enum {
    FOR_OTHERS = WAIT_KINDS,
    BY_DESCRIPTOR,
    NOT_KNOWN
};

/* Their work is done elsewhere, by their children, by another step or on another node. */
#define LAUNCHERS                                                                                  \
    "srun salloc sbatch ssh mpirun* mpiexec* orte* prte* hydra_* slurmstepd torchrun pt_elastic"

/* The first that fits counts, as for futex_do_wait. */
static const struct {
    const char *part_of_name;
    unsigned kind;
} functions[] = {
    {"futex", WAIT_LOCK},
    {"do_wait", FOR_OTHERS},
    {"sigsuspend", FOR_OTHERS},
    {"sigtimedwait", FOR_OTHERS},
    {"refrigerator", FOR_OTHERS},
    {"freezer", FOR_OTHERS},
    {"kernel_clone", FOR_OTHERS},
    {"nanosleep", WAIT_TIMER},
    {"locks_lock", WAIT_LOCK},
    {"fcntl_setlk", WAIT_LOCK},
    {"flock", WAIT_LOCK},
    {"pipe_", WAIT_PIPE},
    {"wait_for_partner", WAIT_PIPE},
    {"unix_", WAIT_SOCKET},
    {"sk_wait", WAIT_SOCKET},
    {"sk_stream", WAIT_SOCKET},
    {"inet_", WAIT_SOCKET},
    {"poll", WAIT_POLL},
    {"select", WAIT_POLL},
    {"request_wait_answer", WAIT_FILE},
};

/* A page fault that sleeps is reading a file, or swap. */
#define IN_NO_CALL (-1)

struct call {
    long number;
    uint64_t arguments[3];
};

static unsigned kind_by_function(const char *function)
{
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (strstr(function, functions[i].part_of_name))
            return functions[i].kind;
    }
    return NOT_KNOWN;
}

/* pthread_join sleeps while a word holds the other thread's id. */
static bool is_join(pid_t pid, const struct call *call)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%" PRIu64, pid, call->arguments[2]);
    return call->number == SYS_futex && call->arguments[2] > (uint64_t)pid &&
           access(path, F_OK) == 0;
}

/* The word of a mutex is 2 while others wait for it. Condition variables use another operation. */
static bool is_on_mutex(const struct call *call)
{
    return call->number == SYS_futex && ((int)call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
           (uint32_t)call->arguments[2] == 2;
}

static unsigned kind_by_call(const struct call *call)
{
    switch (call->number) {
#ifdef SYS_pause /* Arm has only the newer calls */
    case SYS_pause:
    case SYS_vfork:
#endif
    case SYS_wait4:
    case SYS_waitid:
    case SYS_clone:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return FOR_OTHERS;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return WAIT_TIMER;
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return call->arguments[1] ? WAIT_POLL : WAIT_TIMER;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return call->arguments[0] ? WAIT_POLL : WAIT_TIMER;
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return WAIT_POLL;
    case SYS_futex:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_semop:
    case SYS_semtimedop:
        return WAIT_LOCK;
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg:
        return WAIT_SOCKET;
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_ftruncate:
    case SYS_fallocate:
    case SYS_getdents64:
    case SYS_sendfile:
    case SYS_splice:
        return BY_DESCRIPTOR;
    case IN_NO_CALL:
    case SYS_openat:
    case SYS_close:
    case SYS_newfstatat:
    case SYS_msync:
    case SYS_io_getevents:
        return WAIT_FILE;
    default:
        return NOT_KNOWN;
    }
}

void descriptor_target(pid_t pid, int descriptor, char *target, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, descriptor);
    ssize_t length = readlink(path, target, size - 1);
    target[length > 0 ? length : 0] = '\0';
}

void program_of(pid_t pid, char name[16])
{
    char text[32];
    kernel_file_read(text, sizeof text, "/proc/%d/comm", pid);
    snprintf(name, 16, "%.*s", (int)MIN(strcspn(text, "\n"), 15), text);
}

static bool begins(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static unsigned kind_by_target(const char *target)
{
    if (begins(target, "pipe:"))
        return WAIT_PIPE;
    if (begins(target, "socket:"))
        return WAIT_SOCKET;
    return *target == '/' && !begins(target, "/dev/") ? WAIT_FILE : NOT_KNOWN;
}

/* The call says more, but takes a named pipe for a file. */
static unsigned refine_by_call(unsigned kind, pid_t pid, const struct call *call, char *target,
                               size_t size)
{
    unsigned by_call = is_join(pid, call) ? FOR_OTHERS : kind_by_call(call);
    if (by_call == BY_DESCRIPTOR || call->number == SYS_flock || call->number == SYS_fcntl)
        descriptor_target(pid, (int)call->arguments[0], target, size);
    if (kind == FOR_OTHERS || kind == WAIT_PIPE)
        return kind;
    by_call = by_call == BY_DESCRIPTOR ? kind_by_target(target) : by_call;
    return by_call == NOT_KNOWN ? kind : by_call;
}

/* A program may wait for thousands of files, and they are mostly in a few folders. */
static void trim_target(struct wait_cause *cause)
{
    char *slash = strrchr(cause->target, '/');
    char *end = cause->target + strlen(cause->target);
    if (cause->kind == WAIT_FILE && slash)
        end = slash + (slash == cause->target);
    else if (cause->kind != WAIT_LOCK && cause->kind != WAIT_PIPE)
        end = cause->target;
    memset(end, 0, sizeof cause->target - (size_t)(end - cause->target));
}

struct sleep sleep_of(pid_t pid, pid_t thread)
{
    struct sleep sleep = {.state = THREAD_STANDS_BY};
    struct proc_status status;
    if (!proc_read_thread_status(pid, thread, &status) || strchr("ZX", status.state))
        return (struct sleep){.state = THREAD_ENDED};
    if (strchr("Tt", status.state))
        return sleep;
    char function[128] = "";
    char text[256] = "";
    if (status.state != 'R') {
        kernel_file_read(function, sizeof function, "/proc/%d/task/%d/wchan", pid, thread);
        kernel_file_read(text, sizeof text, "/proc/%d/task/%d/syscall", pid, thread);
    }
    if (status.state == 'R' || begins(text, "running"))
        return (struct sleep){.state = THREAD_READY};

    struct wait_cause *cause = &sleep.cause;
    struct call call = {0};
    unsigned kind = kind_by_function(function);
    if (sscanf(text, "%18ld %" SCNx64 " %" SCNx64 " %" SCNx64, &call.number, call.arguments,
               call.arguments + 1, call.arguments + 2) > 0)
        kind = refine_by_call(kind, pid, &call, cause->target, sizeof cause->target);
    /* Few other sleeps cannot be interrupted. */
    if (kind == NOT_KNOWN && strchr("DI", status.state))
        kind = WAIT_FILE;
    program_of(pid, cause->program);
    if (kind == FOR_OTHERS || name_is_listed(LAUNCHERS, cause->program))
        return sleep;
    cause->kind = kind == NOT_KNOWN ? WAIT_OTHER : kind;
    trim_target(cause);
    sleep.is_on_mutex = is_on_mutex(&call);
    bool is_told = kind != NOT_KNOWN || text[0] || strlen(function) > strlen("0");
    sleep.state = is_told ? THREAD_ASLEEP : THREAD_UNEXPLAINED;
    return sleep;
}
