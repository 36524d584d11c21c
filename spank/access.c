#include "spank/access.h"

#include <dirent.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner/root/paranoid.h"
#include "runner/root/spool.h"
#include "runner/root/trusted.h"
#include "spank/helper.h"
#include "spank/node.h"
#include "spank/options.h"
#include "spank/policy.h"

static struct error message; /* for the user */
static bool has_capability;
static int sysctl_hold = -1;

/* With perf_access on, the prolog makes a spool for every job. Under OverSubscribe, two may hold
 * the same cores. */
static bool has_other_job(const char *job_spool)
{
    char folder[PATH_MAX];
    const char *own = strrchr(job_spool, '/') + 1;
    snprintf(folder, sizeof folder, "%.*s", (int)(own - job_spool), job_spool);
    bool found = false;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        char path[PATH_MAX];
        found |= !name[strspn(name, "0123456789")] && strcmp(name, own) != 0 &&
                 spool_is_in_use(below(path, folder, name));
    }
    if (listing)
        closedir(listing);
    return found;
}

static int check_policy(spank_t spank, const struct config *config, const char *user,
                        struct error *err)
{
    char job_spool[PATH_MAX];
    struct prolog_facts prolog;
    if (config->perf.access == PERF_ACCESS_OFF)
        return fail(err, "this site does not offer it. Ask the admins to set perf_access");
    if (node_job_spool(spank, config, job_spool, err) < 0 ||
        spool_load_prolog(job_spool, &prolog) < 0)
        return fail(err, "jobprof's prolog has not seen this job. Submit it again, and if that "
                         "does not help, ask the admins to restart slurmd");
    if (!prolog.may_have_access && !policy_allows_access(config, &(struct job_owner){.user = user}))
        return fail(err,
                    "neither you nor this job's account, partition or reservation may have it. "
                    "Ask the admins to add you to perf_access_users");
    if (config->perf.shared)
        return 0;
    if (!prolog.is_exclusive && node_share(spank) < 1)
        return fail(err, "the job does not hold all of the CPUs of %s. Add --exclusive",
                    node_name());
    if (has_other_job(job_spool))
        return fail(err, "another job is running on %s. Add --exclusive", node_name());
    return 0;
}

static int grant_capability(const struct config *config, struct error *err)
{
    if (geteuid() != 0 || prctl(PR_CAPBSET_READ, PERFMON) != 1)
        return fail(err, "slurmd on this node has no CAP_PERFMON to give. Ask the admins for "
                         "perf_access = sysctl");
    has_capability = true;
    int level = paranoid_level(config->system_root);
    if (level > HIGHEST_LEVEL_FOR_PERFMON)
        fail(
            &message,
            "--perf-access gives CAP_PERFMON, but that opens nothing while "
            "perf_event_paranoid is %d. Ask the admins to set it to 2, or for perf_access = sysctl",
            level);
    return 0;
}

static int grant(const struct config *config, const char *whose, struct error *err)
{
    if (config->perf.access == PERF_ACCESS_CAPABILITY)
        return grant_capability(config, err);
    sysctl_hold = paranoid_lower(config, whose, err);
    return sysctl_hold < 0 ? fail(err, "%s. Ask the admins to run `jobprof check`", err->text) : 0;
}

bool access_begin(spank_t spank, const struct config *config)
{
    if (!options_on_node(job_environment(spank)).perf_access)
        return false;
    struct error err;
    char user[USER_NAME_SIZE];
    char whose[2 * USER_NAME_SIZE];
    job_user_name(spank, user);
    snprintf(whose, sizeof whose, "job %u of %s", number_item(spank, S_JOB_ID), user);
    bool granted = check_policy(spank, config, user, &err) == 0 && grant(config, whose, &err) == 0;
    if (!granted) {
        fail(&message, "--perf-access is refused: %s. The job runs without it", err.text);
        fail(&err, "%s is refused perf access: %s", whose, err.text);
    } else if (has_capability) {
        fail(&err, "%s is granted CAP_PERFMON", whose);
    } else {
        fail(&err, "%s is granted perf_event_paranoid = %d", whose, config->perf.level);
    }
    tell_admin(err.text);
    if (number_item(spank, S_JOB_NODEID) != 0 && config->perf.access == PERF_ACCESS_OFF)
        message.text[0] = '\0';
    return granted;
}

void access_tell_user(void)
{
    if (message.text[0])
        tell_user(message.text);
}

/* What is kept cannot be used, and an exec drops all of it but the ambient set. */
void access_keep_capabilities(void)
{
    if (has_capability)
        prctl(PR_SET_KEEPCAPS, 1);
}

void access_raise_capability(void)
{
    if (!has_capability)
        return;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    sets[CAP_TO_INDEX(PERFMON)].permitted = CAP_TO_MASK(PERFMON);
    sets[CAP_TO_INDEX(PERFMON)].inheritable = CAP_TO_MASK(PERFMON);
    if (syscall(SYS_capset, &header, sets) != 0 ||
        prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, PERFMON, 0, 0) != 0)
        tell_user("--perf-access has failed: the task cannot be given CAP_PERFMON");
}

void access_end(const struct config *config)
{
    if (sysctl_hold < 0)
        return;
    /* Under contain_spank, closing would let go only of a copy. */
    flock(sysctl_hold, LOCK_UN);
    paranoid_restore(config, tell_admin);
}
