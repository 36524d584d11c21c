/* Tells the watcher of the programs that a process starts, and of the children that it waits for.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "formats/clock.h"
#include "formats/programs.h"
#include "injector/core/guest.h"
#include "injector/core/kernel.h"
#include "injector/front/front.h"

/* Empty if no notes are to be sent. The environment is read only once, since another thread may be
 * changing it later. */
static char pipe_path[384];

/* A program that sets its title may overwrite the original. */
static char own_name[NOTED_NAME_SIZE];

static void set_name(char name[NOTED_NAME_SIZE], const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    const char *last = slash ? slash + 1 : path ? path : "";
    memcpy(name, last, strnlen(last, NOTED_NAME_SIZE - 1));
}

/* In a pid namespace of its own it sends no notes, since the watcher goes by their pids. */
static void find_pipe(const char *spool)
{
    size_t length = strlen(spool);
    if (length + sizeof "/" PROGRAM_NOTES_FILE > sizeof pipe_path || guest_number())
        return;
    memcpy(pipe_path, spool, length + 1);
    memcpy(pipe_path + length, "/" PROGRAM_NOTES_FILE, sizeof "/" PROGRAM_NOTES_FILE);
}

void programs_start(void)
{
    const char *spool = spool_from_environment();
    if (!spool)
        return;
    int saved_errno = errno;
    guest_succeed_runtime(spool);
    find_pipe(spool);
    set_name(own_name, (const char *)getauxval(AT_EXECFN));
    errno = saved_errno;
}

void programs_stop(void)
{
    pipe_path[0] = '\0';
}

static void send_note(const struct program_note *note)
{
    int saved_errno = errno;
    /* With a reading end of our own there is no SIGPIPE, even if the watcher has gone. */
    long pipe = call_kernel(SYS_openat, AT_FDCWD, (long)pipe_path,
                            O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW, 0, 0, 0);
    if (pipe >= 0) {
        call_kernel(SYS_write, pipe, (long)note, sizeof *note, 0, 0, 0);
        call_kernel(SYS_close, pipe, 0, 0, 0, 0, 0);
    }
    errno = saved_errno;
}

static void add_usage(struct program_note *note, const struct rusage *usage)
{
    note->cpu_ns += usage_cpu_ns(usage);
    if (usage->ru_maxrss > note->peak_kib)
        note->peak_kib = (uint32_t)usage->ru_maxrss;
}

static void add_usage_of(struct program_note *note, int who)
{
    struct rusage usage;
    if (getrusage(who, &usage) == 0)
        add_usage(note, &usage);
}

/* By the system call, since an old glibc gives a vfork its parent's. */
static int32_t own_pid(void)
{
    return (int32_t)call_kernel(SYS_getpid, 0, 0, 0, 0, 0, 0);
}

void note_exec(const char *path)
{
    if (!pipe_path[0])
        return;
    struct program_note note = {WILL_EXECUTE, 0, own_pid(), getppid(),
                                .boot_ns = clock_ns(CLOCK_BOOTTIME)};
    add_usage_of(&note, RUSAGE_SELF);
    add_usage_of(&note, RUSAGE_CHILDREN);
    set_name(note.name, path);
    send_note(&note);
}

void note_failed_exec(void)
{
    if (pipe_path[0])
        send_note(&(struct program_note){.event = HAS_NOT_EXECUTED, .pid = own_pid()});
}

/* The child has had our memory until its exec. */
void note_spawn(pid_t child, const char *path, uint64_t boot_ns)
{
    if (!pipe_path[0])
        return;
    struct program_note note = {WILL_EXECUTE, 0, child, own_pid(), .boot_ns = boot_ns};
    add_usage_of(&note, RUSAGE_SELF);
    note.cpu_ns = 0;
    set_name(note.name, path);
    send_note(&note);
}

void note_end(pid_t child, int status, const struct rusage *usage)
{
    if (!pipe_path[0])
        return;
    struct program_note note = {HAS_ENDED, (uint16_t)status, child, own_pid(),
                                .boot_ns = clock_ns(CLOCK_BOOTTIME)};
    note.grandparent = getppid();
    set_name(note.name, own_name);
    add_usage(&note, usage);
    send_note(&note);
}
