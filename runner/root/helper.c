#include "runner/root/helper.h"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/root/spool.h"
#include "runner/root/trusted.h"
#include "runner/spool_names.h"

#define MAX_MEMORY_BYTES ((rlim_t)2 << 30)

#define CGROUPS "/sys/fs/cgroup"

/* A descriptor of Slurm's that stayed open would hold up srun or the epilog. */
static void close_inherited(void)
{
    DIR *listing = opendir("/proc/self/fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO && descriptor != dirfd(listing))
            close(descriptor);
    }
    if (listing)
        closedir(listing);
}

void helper_begin(void)
{
    /* slurmstepd takes on the user's effective ids at times, and the job's limits and directory. */
    static const int limits[] = {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NPROC};
    if (setresuid(getuid(), getuid(), getuid()) != 0 ||
        setresgid(getgid(), getgid(), getgid()) != 0 || chdir("/") != 0)
        _exit(EXIT_FAILURE);
    close_inherited();
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        setrlimit(limits[i], &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void write_zero(const char *path)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file >= 0) {
        dprintf(file, "0");
        close(file);
    }
}

/* A line is NUMBER:CONTROLLERS:PATH. Version 2 names no controllers. */
void helper_leave_cgroup(void)
{
    FILE *memberships = fopen("/proc/self/cgroup", "re");
    for (char line[PATH_MAX]; memberships && fgets(line, sizeof line, memberships);) {
        char controllers[128] = "jobprof";
        char path[PATH_MAX];
        if (!strstr(line, "/step_") && !strstr(line, "/job_"))
            continue;
        if (sscanf(line, "%*d:%127[^:]", controllers) != 1)
            mkdir(CGROUPS "/jobprof", 0755);
        snprintf(path, sizeof path, CGROUPS "/%s/cgroup.procs", controllers);
        write_zero(path);
    }
    if (memberships)
        fclose(memberships);
}

int helper_detach(struct error *err)
{
    pid_t child = setsid() < 0 ? -1 : fork();
    if (child > 0)
        _exit(EXIT_SUCCESS);
    return child == 0 ? 0 : fail(err, "cannot go on in the background: %m");
}

void helper_bound_self(unsigned seconds)
{
    /* slurmstepd's children inherit its immunity to the OOM killer. */
    write_zero("/proc/self/oom_score_adj");
    setrlimit(RLIMIT_DATA, &(struct rlimit){MAX_MEMORY_BYTES, MAX_MEMORY_BYTES});
    alarm(seconds);
}

int helper_become_user(const char *job_spool, unsigned seconds, char *user_spool, struct error *err)
{
    struct identity user;
    helper_bound_self(seconds);
    below(user_spool, job_spool, SPOOL_USER);
    if (spool_load_identity(job_spool, &user, err) < 0)
        return -1;
    /* A slurmd that is not root runs only its own user's jobs. */
    if (geteuid() != 0 && geteuid() == user.uid)
        return 0;
    if (setgroups((size_t)user.group_count, user.groups) != 0 ||
        setresgid(user.gid, user.gid, user.gid) != 0 ||
        setresuid(user.uid, user.uid, user.uid) != 0)
        return fail(err, "cannot become user %u: %m", user.uid);
    return 0;
}

void helper_say(const char *message)
{
    dprintf(STDOUT_FILENO, "%s\n", message);
}

void helper_release_hook(void)
{
    helper_say("");
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    close(nowhere);
}
