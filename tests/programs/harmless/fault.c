/* A preload that spoils one call among those that change files, in processes that are not root.
 *
 * FAULT_COUNTER names a file that grows by a byte with each such call. When it reaches FAULT_AT
 * bytes the call fails, or with FAULT_KILLS the process is killed. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int is_spoiled(void)
{
    const char *path = getenv("FAULT_COUNTER");
    const char *at = getenv("FAULT_AT");
    int counter = path && at && geteuid() != 0 ? open(path, O_WRONLY | O_APPEND) : -1;
    if (counter < 0)
        return 0;
    int is_due = write(counter, ".", 1) == 1 && lseek(counter, 0, SEEK_CUR) == atoi(at);
    close(counter);
    if (is_due && getenv("FAULT_KILLS"))
        raise(SIGKILL);
    errno = EIO;
    return is_due;
}

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

int fsync(int descriptor)
{
    return is_spoiled() ? -1 : REAL(fsync)(descriptor);
}

int rename(const char *from, const char *to)
{
    return is_spoiled() ? -1 : REAL(rename)(from, to);
}

int mkdir(const char *path, mode_t mode)
{
    return is_spoiled() ? -1 : REAL(mkdir)(path, mode);
}

int rmdir(const char *path)
{
    return is_spoiled() ? -1 : REAL(rmdir)(path);
}
