/* Makes sense of what the plugin has gathered about a step, as spank/step.c has it. This runs as
 * the user: in each task, in the watcher and in the helper, which so all come to the same request.
 * Uses libc alone.
 *
 * What no SPANK item tells is taken from the job's environment. That only labels the report and
 * places it. */
#ifndef JOBPROF_RUNNER_STEP_FACTS_H
#define JOBPROF_RUNNER_STEP_FACTS_H

#include "common/config.h"
#include "common/root/spool.h"
#include "formats/request.h"
#include "formats/watch.h"

/* A step has a directory, a name and a start of its own, so the job's are handed down in these. */
#define WORK_DIR_VARIABLE "SLURM_JOBPROF_WORK_DIR"
#define JOB_NAME_VARIABLE "SLURM_JOBPROF_JOB_NAME"
#define JOB_START_VARIABLE "SLURM_JOBPROF_JOB_START"

/* Set if the job as a whole has not asked for a profile, nor opted out. */
#define UNASKED_VARIABLE "SLURM_JOBPROF_UNASKED"

/* Set if the user gave the job its time limit. */
#define CHOSE_TIME_VARIABLE "SLURM_JOBPROF_CHOSE_TIME"

/* Set where any step may be the last that is profiled: in a job that salloc holds, that an srun has
 * come to from outside, or whose script is not profiled. */
#define NO_LAST_STEP_VARIABLE "SLURM_JOBPROF_NO_LAST_STEP"

/* Set in a job that `sbatch --wait` waits for. */
#define AWAITED_VARIABLE "SLURM_JOBPROF_AWAITED"

/* Set to what container_of_step has said where the step was submitted. */
#define CONTAINER_VARIABLE "SLURM_JOBPROF_CONTAINER"

/* What the first task notes in the `own` bytes of a struct task_notes. */
struct first_task_notes {
    uint64_t begun_bytes;
    struct part_gap gap;
    char directory[PATH_MAX];
};

/* A variable of the job's, which is a fact with this before its name. NULL if it is not set. */
#define VARIABLE_PREFIX "env."
const char *step_variable(const struct facts *step, const char *name);

/* What is to put the step's tasks into a container, or NULL. */
const char *container_of_step(const struct facts *step);

/* Pyxis's --container-mounts, or NULL. */
const char *container_mounts_of_step(const struct facts *step);

/* From the variables alone. The request's work_dir is left empty if the job's directory is this
 * step's. */
void step_describe_job(struct request *request, const struct facts *step);

/* All that is known before the tasks start. The step's modes are none if it is not profiled. It
 * fails, with that so, if the step has asked for what it cannot have. */
int step_describe(struct request *request, const struct facts *step, const struct config *config,
                  struct error *err);

/* Slurm skips the prolog of a requeued job that is made to start again at once. The attempt is then
 * the job's SLURM_RESTART_COUNT, which a batch script has only from task_init on. */
void step_settle_attempt(struct request *request, const struct facts *step, const char *restarts);

/* The step's GPUs, once its tasks have been forked. */
void step_list_gpus(char devices[GPU_LIST_SIZE], const struct facts *step);

/* Adds what the step's end has brought. notes is the file of the struct task_notes. */
void step_describe_end(struct request *request, const struct facts *step,
                       const struct config *config, int notes);

#endif
