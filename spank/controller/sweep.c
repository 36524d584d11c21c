#include "spank/controller/sweep.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "runner/root/spool.h"
#include "runner/root/trusted.h"
#include "runner/spool_names.h"
#include "spank/controller/keeper.h"
#include "spank/controller/query.h"

/* A job may have no step on a node for days. slurmctld is asked about it at most this often. */
#define QUESTION_SECONDS 600

#define REMOVAL_SECONDS 60

static bool has_ended_unseen(const char *job_spool, const struct job_ending *ending)
{
    struct stat status;
    if (lstat(job_spool, &status) != 0 || time(NULL) - status.st_mtime < QUESTION_SECONDS ||
        spool_is_in_use(job_spool))
        return false;
    struct error err;
    struct job_facts facts;
    utimensat(AT_FDCWD, job_spool, NULL, AT_SYMLINK_NOFOLLOW);
    facts_from_spool(&facts, job_spool, ending);
    return query_controller(&facts, ending, &err) == 0 && !facts.is_active;
}

static bool sweep(char job_spool[PATH_MAX], const char *name, struct job_ending ending,
                  const struct epilog_facts *epilog)
{
    struct error err;
    struct identity identity;
    struct prolog_facts prolog;
    bool is_retired = strstr(name, RETIRED_MARK);
    ending.job_id = (uint32_t)strtoul(name, NULL, 10);
    int lock =
        is_retired || has_ended_unseen(job_spool, &ending) ? spool_lock(job_spool, true) : -1;
    if (lock < 0)
        return false;
    bool has_upload = false;
    if (spool_load_prolog(job_spool, &prolog) == 0 && prolog.leader_id)
        ending.job_id = prolog.leader_id;
    if (spool_load_identity(job_spool, &identity, &err) < 0)
        spool_remove(job_spool, REMOVAL_SECONDS, &err);
    else if (is_retired || spool_retire(job_spool, &err) == 0)
        has_upload = keep_job(job_spool, &ending, epilog, true);
    close(lock);
    return has_upload;
}

bool sweep_leftovers(const char *node_spool, const struct job_ending *settings,
                     const struct epilog_facts *upload_settings)
{
    struct error err;
    struct job_ending ending = *settings;
    ending.work_dir[0] = '\0';
    ending.exited_zero = ending.is_first_node = ending.has_other_nodes = false;
    struct epilog_facts epilog = {.outbox_max_mib = upload_settings->outbox_max_mib};
    bool has_upload = false;
    g_autoptr(GPtrArray) names = folder_list(node_spool, "[0-9]*", &err);
    for (guint i = 0; names && i < names->len; i++) {
        char job_spool[PATH_MAX];
        below(job_spool, node_spool, names->pdata[i]);
        has_upload |= sweep(job_spool, names->pdata[i], ending, &epilog);
    }
    return has_upload;
}
