/* A preload that kills a process before the KILL_AT-th of its calls that begin a stage. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void count_call(void)
{
    static long calls;
    const char *at = getenv("KILL_AT");
    if (at && ++calls == strtol(at, NULL, 10))
        raise(SIGKILL);
}

#define REAL(name) (count_call(), (__typeof__(name) *)dlsym(RTLD_NEXT, #name))

pid_t fork(void)
{
    return REAL(fork)();
}

pid_t waitpid(pid_t child, int *status, int options)
{
    return REAL(waitpid)(child, status, options);
}

int unlink(const char *path)
{
    return REAL(unlink)(path);
}

int rename(const char *from, const char *to)
{
    return REAL(rename)(from, to);
}

int ftruncate(int descriptor, off_t length)
{
    return REAL(ftruncate)(descriptor, length);
}
