/* The plugin in a task that has become the user, and is about to execute its command. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/modes.h"
#include "runner/options.h"
#include "runner/prepare.h"
#include "runner/step_facts.h"
#include "spank/user/user.h"

static struct config config;
static struct request request;
static struct task_notes *shared;

static char **list_variables(void *spank)
{
    char **variables = NULL;
    spank_get_item(spank, S_JOB_ENV, &variables);
    return variables;
}

static int set_variable(void *spank, const char *name, const char *value)
{
    return (value ? spank_setenv(spank, name, value, 1) : spank_unsetenv(spank, name)) !=
           ESPANK_SUCCESS;
}

/* Users cannot mend a mistake in the settings, so it goes to slurmd's log and not to them. */
static void note_for_log(const char *message)
{
    size_t used = strlen(shared->log);
    snprintf(shared->log + used, sizeof shared->log - used, "%s\n", message);
}

/* With this the finisher can collect the step, should no helper get to it. Returns its length. */
static uint64_t leave_request(const char *step_spool)
{
    char path[2 * PATH_MAX];
    struct facts facts = {0};
    snprintf(path, sizeof path, "%.*s" BEGUN_SUFFIX, PATH_MAX, step_spool);
    request_write(&facts, &request);
    bool fits = fits_file_limit(facts.size);
    int file = fits ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    uint64_t bytes = file >= 0 && facts_write(&facts, file) == 0 ? facts.size : 0;
    if (file >= 0 && !bytes)
        unlink(path);
    if (file >= 0)
        close(file);
    facts_clear(&facts);
    return bytes;
}

/* Also without a profile, since an srun within this step may have one. */
static void hand_down_job(spank_t spank)
{
    char start[24];
    if (!request.work_dir[0])
        return;
    snprintf(start, sizeof start, "%" PRIu64, request.job_start_unix_s);
    set_variable(spank, JOB_START_VARIABLE, start);
    set_variable(spank, WORK_DIR_VARIABLE, request.work_dir);
}

static void leave_unprofiled(const struct environment *environment, const char *user_spool)
{
    if (request.step.flags & STEP_ENDS_JOB)
        set_variable(environment->context, NO_LAST_STEP_VARIABLE, "1");
    /* For `jobprof top`, which cannot know the settings on the plugstack line. */
    if (environment_get(environment, USER_SPOOL_VARIABLE))
        set_variable(environment->context, USER_SPOOL_VARIABLE, user_spool);
    prepare_plain(environment);
}

static void inject(const struct environment *environment, const struct facts *step,
                   const char *step_spool, bool tells_user)
{
    struct error err;
    char library_dir[PATH_MAX];
    plugin_locate(PKGLIBDIR, library_dir);
    bool is_script = request.step.flags & STEP_IS_SCRIPT;
    bool is_by_default = request.step.flags & STEP_BY_DEFAULT;
    struct injection injection = {
        .library_dir = library_dir,
        .spool = step_spool,
        .precedence = is_script ? 0 : facts_number(step, "step_id") + 1,
        .modes = request.step.modes,
        .excluded_programs = is_by_default ? config.node.programs.exclude : NULL,
        .filter = facts_text(step, "option.profile-mpi-filter"),
        .calls = facts_text(step, "option.profile-mpi-calls"),
        .spool_max_mib = config.node.spool_max_mib,
        .memory_limit_bytes = request.tasks.memory_limit_bytes,
        .spares_containers = !config.containers,
        .is_for_hook = request.gap.detail[0],
        .job_mounts = container_mounts_of_step(step),
    };
    if (narrowing_check(injection.filter, injection.calls, &err) < 0) {
        injection.filter = injection.calls = NULL;
        fail(&err, "%s; all calls are kept", err.text);
        if (tells_user)
            tell_user(err.text);
    }
    if (injection.is_for_hook && injection.spares_containers) {
        prepare_plain(environment);
        return;
    }
    /* A site's command for --container gets these variables, and not the job's. */
    if (injection.is_for_hook)
        prepare_profiled(&own_environment, &injection, &err);
    /* A plugin before us may have put the task into its container, where this has to fail. */
    if (prepare_profiled(environment, &injection, &err) < 0 && !injection.is_for_hook) {
        if (errno == ENOSPC)
            request.gap = (struct part_gap){.gap = GAP_SPOOL_FULL, .detail = "no folder"};
        if (tells_user)
            tell_user(err.text);
    }
}

void task_prepare(spank_t spank, const struct facts *step, struct task_notes *notes)
{
    struct environment environment = {spank, list_variables, set_variable};
    int task = 0;
    spank_get_item(spank, S_TASK_ID, &task);
    shared = notes;
    config_take(&config, step, task == 0 ? note_for_log : NULL);
    if (!facts_text(step, "spool")) {
        prepare_plain(&environment);
        return;
    }
    struct error err;
    bool tells_user = task == 0 && facts_text(step, "option.profile-mpi");
    if (step_describe(&request, step, &config, &err) < 0 && tells_user)
        tell_user(err.text);
    /* Not sooner: under contain_spank, user_init may have been moved to another directory. */
    char directory[PATH_MAX] = "";
    if (getcwd(directory, sizeof directory))
        request_set_step_dir(&request, directory);
    hand_down_job(spank);
    char user_spool[PATH_MAX];
    below(user_spool, facts_text(step, "spool"), SPOOL_USER);
    if (request.step.modes == MODE_NONE) {
        leave_unprofiled(&environment, user_spool);
        return;
    }
    char step_spool[2 * PATH_MAX];
    snprintf(step_spool, sizeof step_spool, "%s/" STEP_SPOOL_FORMAT, user_spool, request.step.step);
    inject(&environment, step, step_spool, tells_user);
    step_settle_attempt(&request, step, environment_get(&environment, "SLURM_RESTART_COUNT"));
    sched_getaffinity(0, sizeof(cpu_set_t), &notes->bindings[task]);
    if (task != 0)
        return;
    struct first_task_notes first = {leave_request(step_spool), request.gap, ""};
    SET_TEXT(first.directory, request.step_dir);
    memcpy(notes->own, &first, sizeof first);
}
