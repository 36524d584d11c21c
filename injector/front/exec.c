/* A process that cannot load its preload prints an error, and that would change the job's output.
 * It happens wherever our library is out of sight: after chroot, in a sandbox or a container, or
 * once jobprof has been removed. So each way to start a program first checks whether the library is
 * still there, and takes it out of the new program's LD_PRELOAD if not. Each also has
 * programs.c note the new program.
 *
 * These run after vfork and in signal handlers, and so allocate nothing and take no lock. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/preload.h"
#include "formats/clock.h"
#include "injector/elf/next.h"
#include "injector/front/front.h"

static const char *own_path;

void next_start(void)
{
    struct object front;
    own_path = object_at(&front, (uintptr_t)&own_path);
    next_find_all();
}

/* By the system call, since the io mode would count the function. */
static bool is_out_of_sight(void)
{
    int saved_errno = errno;
    bool is_so = own_path && syscall(SYS_faccessat, AT_FDCWD, own_path, R_OK) != 0;
    errno = saved_errno;
    return is_so;
}

/* In place, which also mends the caller's own environment for its later children. */
static char *const *loadable(char *const *environment)
{
    if (!own_path)
        next_start();
    for (char *const *entry = environment; entry && *entry; entry++) {
        if (strncmp(*entry, PRELOAD_PREFIX, strlen(PRELOAD_PREFIX)) == 0 &&
            preload_has_ours(*entry) && is_out_of_sight())
            preload_remove(*entry + strlen(PRELOAD_PREFIX));
    }
    return environment;
}

static int failed(int result)
{
    note_failed_exec();
    return result;
}

#undef IN_ALL_VERSIONS
#define IN_ALL_VERSIONS(name) IN_VERSION(name, 2_5, "2.2.5") IN_2(name, 11) IN_2(name, 17)

WRAP(int, execve, (const char *path, char *const argv[], char *const environment[]))
{
    note_exec(path);
    return failed(NEXT(execve)(path, argv, loadable(environment)));
}

WRAP(int, execvpe, (const char *file, char *const argv[], char *const environment[]))
{
    note_exec(file);
    return failed(NEXT(execvpe)(file, argv, loadable(environment)));
}

WRAP(int, fexecve, (int file, char *const argv[], char *const environment[]))
{
    note_exec(argv ? argv[0] : NULL);
    return failed(NEXT(fexecve)(file, argv, loadable(environment)));
}

WRAP(int, execv, (const char *path, char *const argv[]))
{
    loadable(environ);
    note_exec(path);
    return failed(NEXT(execv)(path, argv));
}

WRAP(int, execvp, (const char *file, char *const argv[]))
{
    loadable(environ);
    finish_launcher();
    note_exec(file);
    return failed(NEXT(execvp)(file, argv));
}

WRAP(int, system, (const char *command))
{
    loadable(environ);
    return NEXT(system)(command);
}

WRAP(FILE *, popen, (const char *command, const char *mode))
{
    loadable(environ);
    return NEXT(popen)(command, mode);
}

enum list_form {
    LIST_WITH_PATH,
    LIST_WITH_NAME,
    LIST_WITH_ENVIRONMENT
};

/* A list of arguments cannot be passed on, so it becomes an array, as it does in the C library. */
static int execute_list(enum list_form form, const char *file, const char *first, va_list rest)
{
    size_t count = 0;
    va_list copy;
    va_copy(copy, rest);
    for (const char *word = first; word; word = va_arg(copy, const char *))
        count++;
    va_end(copy);
    char **argv = __builtin_alloca((count + 1) * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    if (form == LIST_WITH_NAME)
        return wrap_execvp(file, argv);
    return wrap_execve(file, argv, form == LIST_WITH_PATH ? environ : va_arg(rest, char **));
}

#define EXPORT_LIST(name, form)                                                                    \
    EXPORT(int, name, (const char *file, const char *first, ...))                                  \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = execute_list(form, file, first, rest);                                        \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

EXPORT_LIST(execl, LIST_WITH_PATH)
EXPORT_LIST(execlp, LIST_WITH_NAME)
EXPORT_LIST(execle, LIST_WITH_ENVIRONMENT)

/* The first version of posix_spawn behaves differently, and is left to the C library. */
#undef IN_ALL_VERSIONS
#define IN_ALL_VERSIONS(name) IN_2(name, 15) IN_2(name, 17) IN_2(name, 34)

#define WRAP_SPAWN(name)                                                                           \
    WRAP(int, name,                                                                                \
         (pid_t * child, const char *file, const posix_spawn_file_actions_t *actions,              \
          const posix_spawnattr_t *attributes, char *const argv[], char *const environment[]))     \
    {                                                                                              \
        pid_t pid = 0;                                                                             \
        uint64_t boot_ns = clock_ns(CLOCK_BOOTTIME);                                               \
        child = child ? child : &pid;                                                              \
        int error = NEXT(name)(child, file, actions, attributes, argv, loadable(environment));     \
        if (!error)                                                                                \
            note_spawn(*child, file, boot_ns);                                                     \
        return error;                                                                              \
    }

WRAP_SPAWN(posix_spawn)
WRAP_SPAWN(posix_spawnp)

WRAP(int, execveat,
     (int folder, const char *path, char *const argv[], char *const environment[], int flags))
{
    note_exec(path);
    return failed(NEXT(execveat)(folder, path, argv, loadable(environment), flags));
}
