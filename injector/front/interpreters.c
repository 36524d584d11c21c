/* What only a process with an interpreter in it gets. It lets the sampler read its stacks where
 * Yama would forbid that. Python's own calls of `open` and `write` also come here, which tells the
 * packages that it imports and the traceback that it ends with. */
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common/hash.h"
#include "common/python.h"
#include "formats/clock.h"
#include "formats/containers.h"
#include "formats/programs.h"
#include "formats/script.h"
#include "injector/core/guest.h"
#include "injector/core/kernel.h"
#include "injector/core/side_stack.h"
#include "injector/elf/redirect.h"
#include "injector/front/front.h"

#define MAX_PACKAGE_NAME 63

/* Empty until there is an interpreter. Its threads may be changing the environment later. */
static char spool[384];

static uint64_t last_package;
static size_t traceback_room;
static struct traceback_head traceback;

/* Yama lets the process that is named here read us, with its descendants. The watcher holds a lock
 * on its pipe, and the kernel tells by whom, in our own numbering of pids. */
static void admit_watcher(void)
{
    int saved_errno = errno;
    struct flock lock = {.l_type = F_WRLCK};
    long pipe = ASIDE(spool_open, spool, PROGRAM_NOTES_FILE, O_RDWR);
    if (pipe >= 0) {
        call_kernel(SYS_fcntl, pipe, F_GETLK, (long)&lock, 0, 0, 0);
        call_kernel(SYS_close, pipe, 0, 0, 0, 0, 0);
    }
    if (lock.l_pid > 0)
        call_kernel(SYS_prctl, PR_SET_PTRACER, lock.l_pid, 0, 0, 0, 0);
    errno = saved_errno;
}

void interpreters_start(void)
{
    if (!spool[0])
        return;
    admit_watcher();
    pthread_atfork(NULL, NULL, admit_watcher);
}

/* Python looks for a module's compiled form at each import, whether there is one or not. */
static void note_import(const char *path)
{
    const char *folder = strstr(path, "/site-packages/");
    folder = folder ? folder : strstr(path, "/dist-packages/");
    if (!folder)
        return;
    const char *start = folder + strlen("/site-packages/");
    if (strncmp(start, "__pycache__/", strlen("__pycache__/")) == 0)
        start += strlen("__pycache__/");
    char name[MAX_PACKAGE_NAME + 1] = "";
    size_t length = strcspn(start, "/.-@");
    memcpy(name, start, length < MAX_PACKAGE_NAME ? length : MAX_PACKAGE_NAME);
    uint64_t hash = hash_text(name);
    if (length && *name != '_' &&
        __atomic_exchange_n(&last_package, hash, __ATOMIC_RELAXED) != hash)
        spool_note_library(spool, LIBRARY_PYTHON, name);
}

static int python_opens(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    size_t length = strlen(path);
    if ((flags & O_ACCMODE) == O_RDONLY && length > strlen(".pyc") &&
        strcmp(path + length - strlen(".pyc"), ".pyc") == 0) {
        int saved_errno = errno;
        ASIDE(note_import, path);
        errno = saved_errno;
    }
    return open64(path, flags, mode);
}

static bool has_mark(const void *bytes, size_t size, const char *mark)
{
    return memmem(bytes, size, mark, strlen(mark));
}

/* Past its limit on the size of files, a process would get a signal. */
static bool may_write_files(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           limit.rlim_cur >= 2 * (rlim_t)MAX_TRACEBACK_BYTES;
}

/* Python may be in a signal handler. */
static void copy_traceback(const void *bytes, size_t size)
{
    bool begins = has_mark(bytes, size, EXCEPTION_MARK) || has_mark(bytes, size, FAULT_MARK);
    if (!begins && !traceback_room)
        return;
    char name[PID_NAME_SIZE];
    if (begins)
        traceback = (struct traceback_head){getpid(), guest_number(), clock_ns(CLOCK_REALTIME)};
    if (begins && traceback.guest) {
        snprintf(name, sizeof name, TRACEBACK_GUEST_FORMAT, traceback.guest);
        guest_announce(spool, name);
    }
    size_t room = begins ? MAX_TRACEBACK_BYTES : traceback_room;
    size = size < room ? size : room;
    traceback_room = traceback.pid == getpid() && may_write_files() ? room - size : 0;
    snprintf(name, sizeof name, TRACEBACK_PREFIX "%u",
             ((uint32_t)traceback.pid + traceback.guest / 2) % TRACEBACK_FILES);
    long file = traceback_room
                    ? spool_open(spool, name, O_WRONLY | (begins ? O_CREAT | O_TRUNC : O_APPEND))
                    : -1;
    if (file < 0)
        return;
    if (begins)
        call_kernel(SYS_write, file, (long)&traceback, sizeof traceback, 0, 0, 0);
    call_kernel(SYS_write, file, (long)bytes, (long)size, 0, 0, 0);
    call_kernel(SYS_close, file, 0, 0, 0, 0, 0);
}

static ssize_t python_writes(int descriptor, const void *bytes, size_t size)
{
    ssize_t written = write(descriptor, bytes, size);
    if (descriptor == STDERR_FILENO && written > 0) {
        int saved_errno = errno;
        ASIDE(copy_traceback, bytes, (size_t)written);
        errno = saved_errno;
    }
    return written;
}

static void take_interpreter(const struct object *object, bool is_python)
{
    const char *path = spool_from_environment();
    if (!path || strlen(path) >= sizeof spool)
        return;
    memcpy(spool, path, strlen(path) + 1);
    if (!is_python)
        return;
    redirect_import(object, "open64", (void *)python_opens);
    redirect_import(object, "write", (void *)python_writes);
}

void note_interpreter(const struct dl_phdr_info *info)
{
    const char *name = object_file_name(info);
    struct object object;
    bool is_r = strcmp(name, "libR.so") == 0;
    if ((*info->dlpi_name && !is_r && !strstr(name, "python")) || !object_read(&object, info) ||
        (!is_r && !object_symbol(&object, PYTHON_RUNTIME)))
        return;
    int saved_errno = errno;
    ASIDE(take_interpreter, &object, !is_r);
    errno = saved_errno;
}
