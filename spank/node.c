#include "spank/node.h"

#include <dirent.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "collectors/watcher/proc.h"
#include "runner/root/spool.h"
#include "runner/root/trusted.h"
#include "spank/daemon.h"

const char *node_name(void)
{
    return getenv("SLURMD_NODENAME");
}

uint32_t number_item(spank_t spank, spank_item_t item)
{
    uint32_t value = 0;
    spank_get_item(spank, item, &value);
    return value;
}

int node_job_spool(spank_t spank, const struct config *config, char job_spool[PATH_MAX],
                   struct error *err)
{
    uint32_t job_id = 0;
    if (spank_get_item(spank, S_JOB_ID, &job_id) != ESPANK_SUCCESS)
        return fail(err, "Slurm has not given the job's id");
    return spool_path(job_spool, config->spool_dir, node_name(), job_id, err);
}

char **job_environment(void *spank)
{
    char **environment = NULL;
    spank_get_item(spank, S_JOB_ENV, &environment);
    return environment;
}

void job_user_name(spank_t spank, char name[USER_NAME_SIZE])
{
    char text[4096];
    struct passwd entry;
    struct passwd *user = NULL;
    uid_t uid = number_item(spank, S_JOB_UID);
    getpwuid_r(uid, &entry, text, sizeof text, &user);
    if (user)
        snprintf(name, USER_NAME_SIZE, "%s", user->pw_name);
    else
        snprintf(name, USER_NAME_SIZE, "%u", uid);
}

static unsigned count_node_cores(void)
{
    unsigned configured = daemon_configured_cores();
    return configured ? configured : (unsigned)sysconf(_SC_NPROCESSORS_ONLN) / threads_per_core();
}

double node_share(spank_t spank)
{
    char *cores = NULL;
    spank_get_item(spank, S_JOB_ALLOC_CORES, &cores);
    return MIN((double)count_listed(cores) / (double)count_node_cores(), 1);
}

unsigned count_other_jobs(const char *job_spool)
{
    char folder[PATH_MAX];
    const char *own = strrchr(job_spool, '/') + 1;
    snprintf(folder, sizeof folder, "%.*s", (int)(own - job_spool), job_spool);
    unsigned count = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        char path[PATH_MAX];
        count += !name[strspn(name, "0123456789")] && strcmp(name, own) != 0 &&
                 spool_is_in_use(below(path, folder, name));
    }
    if (listing)
        closedir(listing);
    return count;
}
