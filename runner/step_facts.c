#include "runner/step_facts.h"

#include <stdlib.h>
#include <sys/param.h>

#include "collectors/energy/meter.h"
#include "common/app.h"
#include "common/common.h"
#include "common/environment.h"
#include "common/modes.h"
#include "common/pattern.h"
#include "formats/clock.h"
#include "formats/ending.h"
#include "runner/options.h"
#include "runner/usage.h"

#define USUAL_UMASK 022

/* Slurm's NO_VAL. */
#define NO_ARRAY_TASK_ID 0xfffffffe

const char *step_variable(const struct facts *step, const char *name)
{
    char key[NAME_BYTES];
    snprintf(key, sizeof key, VARIABLE_PREFIX "%s", name);
    return facts_text(step, key);
}

/* Slurm hands a plugin's options on in the first kind of variable, and from sbatch and salloc to
 * srun in the second. Pyxis also takes them from the third. */
const char *container_of_step(const struct facts *step)
{
    static const struct {
        const char *variable;
        const char *starter;
    } signs[] = {
        {"_SLURM_SPANK_OPTION_pyxis_container_image", "Pyxis"},
        {"_SLURM_SPANK_OPTION_pyxis_container_name", "Pyxis"},
        {"SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_container_image", "Pyxis"},
        {"SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_container_name", "Pyxis"},
        {"PYXIS_CONTAINER_IMAGE", "Pyxis"},
        {"PYXIS_CONTAINER_NAME", "Pyxis"},
        {"SLURM_CONTAINER", "Slurm's --container"},
    };
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
        const char *value = step_variable(step, signs[i].variable);
        if (value && *value)
            return signs[i].starter;
    }
    return NULL;
}

const char *container_mounts_of_step(const struct facts *step)
{
    const char *mounts = step_variable(step, "_SLURM_SPANK_OPTION_pyxis_container_mounts");
    return mounts ? mounts : step_variable(step, "PYXIS_CONTAINER_MOUNTS");
}

void step_describe_job(struct request *request, const struct facts *step)
{
    const char *name = step_variable(step, JOB_NAME_VARIABLE);
    const char *start = step_variable(step, JOB_START_VARIABLE);
    uint64_t step_start_s = facts_number(step, "start_unix_ns") / NS_PER_SECOND;
    request->job_start_unix_s = start          ? strtoull(start, NULL, 10)
                                : step_start_s ? step_start_s
                                               : (uint64_t)time(NULL);
    SET_TEXT(request->work_dir, step_variable(step, WORK_DIR_VARIABLE));
    SET_TEXT(request->home, step_variable(step, "HOME"));
    SET_TEXT(request->search_path, step_variable(step, "PATH"));
    SET_TEXT(request->step.job_name, name ? name : step_variable(step, "SLURM_JOB_NAME"));
    const char *cluster = facts_text(step, "cluster");
    SET_TEXT(request->step.cluster, cluster ? cluster : step_variable(step, "SLURM_CLUSTER_NAME"));
    request->step.job_cpus = sum_of_cpu_list(step_variable(step, "SLURM_JOB_CPUS_PER_NODE"));
}

/* The components of a heterogeneous job share their leader's report. */
static void read_ids(struct part_step *step, const struct facts *facts)
{
    uint64_t leader_id = facts_number(facts, "leader_id");
    const char *script = facts_text(facts, "script");
    SET_TEXT(step->job_id, facts_text(facts, leader_id ? "leader_id" : "job_id"));
    SET_TEXT(step->step, script ? script : facts_text(facts, "step_id"));
    step->component = leader_id ? (uint32_t)(facts_number(facts, "job_id") - leader_id) : 0;
    step->attempt = (uint32_t)facts_number(facts, "attempt");
    step->flags |= script ? STEP_IS_SCRIPT : 0;
    if (facts_number(facts, "array_job") && facts_number(facts, "array_task") != NO_ARRAY_TASK_ID) {
        SET_TEXT(step->array_job, facts_text(facts, "array_job"));
        SET_TEXT(step->array_task, facts_text(facts, "array_task"));
    }
}

/* 0 where Slurm does not allocate memory. */
static uint64_t memory_bytes(const struct facts *facts, const char *key)
{
    uint64_t mib = facts_number(facts, key);
    return mib <= UINT32_MAX ? mib << 20 : 0;
}

/* Half a list would name nodes that do not exist. */
static void read_list(char *field, size_t size, const struct facts *facts, const char *name)
{
    const char *list = step_variable(facts, name);
    field_set_text(field, size, list && strlen(list) < size ? list : NULL);
}

static void read_allocation(struct request *request, const struct facts *facts)
{
    struct part_step *step = &request->step;
    step->cpus = (uint32_t)facts_number(facts, "cpus");
    step->cores = (uint16_t)count_listed(facts_text(facts, "cores"));
    step->job_cores = (uint16_t)count_listed(facts_text(facts, "job_cores"));
    step->flags |= facts_number(facts, "takes_logins") ? STEP_JOB_TAKES_LOGINS : 0;
    SET_TEXT(step->node, facts_text(facts, "node"));
    /* A script runs on one node, whatever Slurm says of it. */
    bool is_script = step->flags & STEP_IS_SCRIPT;
    step->node_count = is_script ? 1 : (uint32_t)facts_number(facts, "node_count");
    step->node_index = is_script ? 0 : (uint32_t)facts_number(facts, "node_index");

    request->tasks.count = (uint32_t)facts_number(facts, "tasks");
    request->tasks.job_id = (uint32_t)facts_number(facts, "job_id");
    request->tasks.memory_limit_bytes = memory_bytes(facts, "memory_mib");
    request->tasks.job_memory_limit_bytes = memory_bytes(facts, "job_memory_mib");

    struct part_allocation *lists = &request->allocation;
    read_list(lists->job_nodes, sizeof lists->job_nodes, facts, "SLURM_JOB_NODELIST");
    read_list(lists->job_cpus, sizeof lists->job_cpus, facts, "SLURM_JOB_CPUS_PER_NODE");
    if (step->node_count > 1)
        read_list(lists->step_nodes, sizeof lists->step_nodes, facts, "SLURM_STEP_NODELIST");
}

static void read_command(struct request *request, const struct facts *facts)
{
    bool is_batch = strcmp(request->step.step, "batch") == 0;
    SET_TEXT(request->step.command, is_batch ? "batch script" : NULL);
    const char *word = NULL;
    while ((word = facts_next(facts, "word", word)) && request_add_word(request, word))
        continue;
    SET_TEXT(request->tasks.app, step_variable(facts, APP_VARIABLE));
    const char *umask = step_variable(facts, "SLURM_UMASK");
    request->umask = umask ? (uint32_t)strtoul(umask, NULL, 8) & 077 : USUAL_UMASK;
    /* With no directory handed down, this step is where the job begins. */
    if (is_batch || (strcmp(request->step.step, "0") == 0 && !request->work_dir[0])) {
        request->work_dir[0] = '\0';
        request->step.flags |= STEP_ENDS_JOB;
    }
}

/* The user may have set the options' variables by hand, so nothing has been checked yet. */
static int read_options(struct request *request, const struct facts *facts,
                        const struct config *config, struct error *err)
{
    struct part_step *step = &request->step;
    const char *asked = facts_text(facts, "option.profile-mpi");
    const char *folder = facts_text(facts, "option.profile-mpi-dir");
    unsigned modes = config->default_modes;
    step->flags |= asked ? 0 : STEP_BY_DEFAULT;
    if (asked && config_read_modes(config, asked, &modes, err) < 0)
        return fail(err, "--profile-mpi: %s", err->text);
    if (folder && pattern_check(folder, err) < 0)
        return fail(err, "--profile-mpi-dir: %s", err->text);
    step->modes = modes;
    SET_TEXT(request->folder_pattern, folder);
    if (asked && config->default_modes && facts_number(facts, "by_default") &&
        step_variable(facts, UNASKED_VARIABLE))
        step->flags |= STEP_ALSO_BY_DEFAULT;
    step->flags |= step_variable(facts, CHOSE_TIME_VARIABLE) ? STEP_JOB_CHOSE_TIME : 0;
    return 0;
}

static void read_settings(struct request *request, const struct facts *facts,
                          const struct config *config)
{
    SET_TEXT(request->report_dir, config->report_dir);
    SET_TEXT(request->site.disabled_findings, config->disabled_findings);
    SET_TEXT(request->site.help_url, config->help_url);
    request->keeps_arguments = config->record_arguments;
    request->spool_max_mib = config->node.spool_max_mib;
    request->outbox_max_mib = config->outbox_max_mib;
    request->min_seconds = config->min_seconds;
    bool may_be_last =
        (request->step.flags & STEP_ENDS_JOB) || step_variable(facts, NO_LAST_STEP_VARIABLE);
    request->leaves_notice = may_be_last && config->keep_reports && !config->report_dir[0];
    request->is_awaited = step_variable(facts, AWAITED_VARIABLE) != NULL;
    /* The user can only lower the site's limit. */
    unsigned mib = 0;
    trace_limit_read(step_variable(facts, TRACE_LIMIT_VARIABLE), &mib, &(struct error){""});
    bool is_lower = mib && (mib < config->trace_max_mib || !config->trace_max_mib);
    request->trace_max_mib = is_lower ? mib : config->trace_max_mib;
}

/* Without a hook of the site's the tasks cannot see our library there. They may not see the job's
 * directory either. */
static void note_container(struct request *request, const struct facts *facts,
                           const struct config *config)
{
    const char *starter = container_of_step(facts);
    starter = starter ? starter : step_variable(facts, CONTAINER_VARIABLE);
    if (!starter)
        return;
    request->gap.gap = config->containers ? GAP_CONTAINER_HOOK : GAP_CONTAINERS_OFF;
    SET_TEXT(request->gap.detail, starter);
    if (!request->work_dir[0])
        SET_TEXT(request->work_dir, step_variable(facts, "SLURM_SUBMIT_DIR"));
}

int step_describe(struct request *request, const struct facts *step, const struct config *config,
                  struct error *err)
{
    *request = (struct request){.step.start_unix_ns = facts_number(step, "start_unix_ns")};
    request_begin(request);
    step_describe_job(request, step);
    read_ids(&request->step, step);
    read_allocation(request, step);
    read_command(request, step);
    if (!facts_number(step, "is_profiled"))
        return 0;
    if (read_options(request, step, config, err) < 0)
        return fail(err, "%s; the step runs without a profile", err->text);
    read_settings(request, step, config);
    note_container(request, step, config);
    return 0;
}

void step_settle_attempt(struct request *request, const struct facts *step, const char *restarts)
{
    const char *prolog = facts_text(step, "prolog");
    if (restarts && (!prolog || strcmp(prolog, "real") != 0))
        request->step.attempt = (uint32_t)strtoul(restarts, NULL, 10);
}

/* Slurm sets the step's variable for mpirun's daemons too, to all of the job's GPUs. A MIG instance
 * has several files, of which its GPU's is the first. */
void step_list_gpus(char devices[GPU_LIST_SIZE], const struct facts *step)
{
    unsigned indices[MAX_GPUS];
    const char *list = facts_text(step, facts_text(step, "script") ? "late.SLURM_JOB_GPUS"
                                                                   : "late.SLURM_STEP_GPUS");
    size_t count = number_list_parse(list, indices, MAX_GPUS);
    devices[0] = '\0';
    for (size_t i = 0; i < count; i++) {
        unsigned index = 0, major = 0, minor = 0;
        for (const char *gpu = NULL; !major && (gpu = facts_next(step, "gpu", gpu));) {
            if (sscanf(gpu, "%u %u %u", &index, &major, &minor) != 3 || index != indices[i])
                major = minor = 0;
        }
        size_t length = strlen(devices);
        snprintf(devices + length, GPU_LIST_SIZE - length, "%s%u=%u:%u", i ? "," : "", indices[i],
                 major, minor);
    }
}

/* A step that is killed as it starts has noted nothing. */
static void read_notes(struct request *request, const struct facts *step, int file)
{
    static struct task_notes notes;
    static struct first_task_notes first;
    _Static_assert(sizeof first <= sizeof notes.own, "the first task's notes must fit");
    (void)!pread(file, &notes, sizeof notes, 0);
    memcpy(&first, notes.own, sizeof first);
    if (!first.directory[0])
        SET_TEXT(first.directory, step_variable(step, "SLURM_SUBMIT_DIR"));
    request_set_step_dir(request, first.directory);
    request->begun_bytes = first.begun_bytes;
    TERMINATE(first.gap.detail);
    if (!request->gap.detail[0])
        request->gap = first.gap;
    for (uint32_t task = 0; task < request->tasks.count; task++) {
        cpu_set_t cpus;
        if (pread(file, &cpus, sizeof cpus, (off_t)(sizeof notes + task * sizeof cpus)) > 0)
            binding_add(&request->tasks.binding, &cpus);
    }
}

/* The plugin has noted each of these facts at the step's start, and again at its end. */
static void read_energy(struct part_energy *energy, const struct facts *step,
                        const struct config *config)
{
    struct part_energy before = energy_from_text(facts_next(step, "energy", NULL));
    *energy = energy_from_text(facts_text(step, "energy"));
    energy->section.size = sizeof *energy;
    energy->before =
        (struct energy_mark){before.elapsed_ns, before.package_j, before.dram_j, before.node_j};
    energy->carbon_g_per_kwh = config->carbon_g_per_kwh;
    unsigned long others = 0;
    for (const char *count = NULL; (count = facts_next(step, "other_jobs", count));)
        others = MAX(others, strtoul(count, NULL, 10));
    const char *share = facts_text(step, "node_share");
    energy->job_share = share ? strtod(share, NULL) : 0;
    /* Jobs that each hold all of the cores take turns on them. */
    if (energy->job_share >= 1)
        energy->job_share = 1.0 / (double)(1 + others);
}

static void take_task_end(struct request *request, const char *fact)
{
    int status = (int)strtol(fact, NULL, 10);
    size_t used = strlen(request->failed_tasks);
    request->step.wait_status = worse_status(request->step.wait_status, status);
    if (status && used + strlen(fact) + sizeof ";" <= sizeof request->failed_tasks)
        snprintf(request->failed_tasks + used, sizeof request->failed_tasks - used, "%s;", fact);
}

void step_describe_end(struct request *request, const struct facts *step,
                       const struct config *config, int notes)
{
    for (const char *status = NULL; (status = facts_next(step, "status", status));)
        take_task_end(request, status);
    step_settle_attempt(request, step, facts_text(step, "late.SLURM_RESTART_COUNT"));
    SET_TEXT(request->tasks.cgroups, facts_text(step, "cgroups"));
    request->deadline_ns = facts_number(step, "deadline_ms") * NS_PER_MS;
    usage_read(request, step);
    read_notes(request, step, notes);
    read_energy(&request->energy, step, config);
}
