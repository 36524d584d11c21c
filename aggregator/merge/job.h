/* A job's parts, merged: the frame of steps and runs that all topics share. What only one topic
 * knows is in the `states`. Memory grows with the parts, by some bytes a rank, and with the call
 * logs. */
#ifndef JOBPROF_AGGREGATOR_MERGE_JOB_H
#define JOBPROF_AGGREGATOR_MERGE_JOB_H

#include <glib.h>
#include <stdbool.h>

#include "aggregator/merge/nodes.h"
#include "aggregator/merge/states.h"
#include "common/common.h"
#include "formats/part.h"

#define MAX_THREADS_PER_CORE 8
#define SECONDS_PER_HOUR 3600.0

/* One step, over its nodes. */
struct step {
    struct part_step facts; /* the first node's, but for the worst wait_status */
    uint64_t start_unix_ns;
    uint64_t end_unix_ns;
    uint64_t elapsed_ns; /* the longest on any node, without stopped_ns */
    uint64_t stopped_ns; /* for which Slurm had it suspended there */
    GArray *stops;       /* struct part_stop, of the first node that had any */
    uint64_t cpu_ns;     /* or NOT_MEASURED */
    uint64_t cpus;
    unsigned tasks;              /* 0 if the parts do not say */
    unsigned threads_per_core;   /* Slurm's CPUs for each core; 0 if unknown */
    GArray *node_indices;        /* int: those that delivered */
    GArray *nodes;               /* struct node_use, for the same */
    const char *node_list;       /* all of them, in Slurm's short form; may be empty */
    char app[PROGRAM_NAME_SIZE]; /* may be empty */
    GArray *gaps;                /* struct part_gap, each once */
    unsigned runs;               /* that have ranks in it */
    bool is_notable; /* a topic has something to show of it, even if it only launched others */
    struct states *states;
};

/* The ranks of one MPI world, or a step without MPI. */
struct run {
    const struct job *job;
    char *key; /* NULL without MPI */
    char *id;
    GPtrArray *steps;
    GHashTable *nodes;  /* struct node_use of its own ranks, by the node's name */
    bool lacks_own_use; /* some rank's part does not tell that */

    /* These two have one struct node_use for each node, by name. They differ for a run that shares
     * its steps, as with the script that calls mpirun: then the second has its ranks' figures. */
    GArray *step_nodes;
    GArray *own_nodes;

    char program[PROGRAM_NAME_SIZE];
    char app[PROGRAM_NAME_SIZE];
    int program_rank; /* the lowest rank, which names the program */
    char library[LIBRARY_NAME_SIZE];
    uint32_t requeues; /* of its job before it. scrontab's are none. */
    int world_size;
    GArray *ranks;              /* int: one for each record */
    unsigned launched_together; /* ranks that their launcher took for one of several */
    bool works_while_in_mpi;
    unsigned unfinished_ranks;
    unsigned active_ranks; /* of those, the ones that were in no long call at their end and used a
                              CPU, */
    unsigned still_ranks;  /* and the ones that were in none and did not */
    unsigned exited_ranks;
    GArray *unfinalized; /* int: the ranks that exited with 0, and without MPI_Finalize */
    int exit_code;       /* the highest of theirs */
    GArray *gaps;        /* struct part_gap of its ranks, each once */

    uint64_t start_unix_ns;
    uint64_t end_unix_ns;
    uint64_t longest_rank_ns;
    uint64_t stopped_ns;  /* of that rank; 0 unless Slurm had suspended the job */
    uint64_t own_stop_ns; /* likewise, if it had not */
    uint64_t cpu_ns;      /* the ranks' own, or NOT_MEASURED */
    uint64_t span_ns;     /* the longest working time */
    double working_ns_sum;
    double useful_ns_sum;
    double cpu_wait_ns_sum;
    uint64_t useful_ns_max;
    int busiest_rank;
    struct states *states;
};

/* What a job held, as Slurm's accounting has it, summed over its attempts. If only some of its
 * steps were profiled, it is of the time from the first of those to the last. */
struct allocation {
    double elapsed_s; /* without the time for which the job was suspended */
    double suspended_s;
    double cpu_s;  /* in Slurm's CPUs */
    double core_s; /* in physical cores */
    /* Of the CPUs that the job's processes could use. Slurm stops its clock when it tells them to
     * stop or to end, so this may be more than cpu_s. */
    double usable_cpu_s;
};

struct job {
    GPtrArray *steps;      /* in order of start */
    GPtrArray *runs;       /* in order of start */
    GPtrArray *parts;      /* the paths of the files that were merged */
    GPtrArray *problems;   /* why each of the others was not */
    GHashTable *allocated; /* the CPUs on each of the job's nodes, or 0, by name */
    GArray *step_nodes;    /* one struct node_use for each node of its steps, by name */
    struct allocation allocation;
    GHashTable *endings; /* struct part_job, by attempt */
    GArray *gaps;        /* struct part_gap: those that belong to no step */
    GStringChunk *texts;
    const char *asked_traces; /* where the traces of steps that asked are, if not with the parts */
    uint64_t launches;        /* of steps, as the scripts have counted them */
    unsigned lost_steps;      /* the most that one node had no room for */
    unsigned node_parts;      /* how many parts those files held */
    struct states *states;
};

struct merge_choice {
    uint32_t attempt;   /* or ALL_ATTEMPTS */
    uint64_t log_bytes; /* if the call logs have more, only the beginning of each is taken */
};

struct job *job_create(void);
void job_free(struct job *job);

/* These belong to the job. The key is NULL for a run without MPI. */
struct step *job_add_step(struct job *job, const struct part_step *facts);
struct run *job_add_run(struct job *job, const char *key);

/* Of the `gaps` of a job, a step or a run. */
bool gaps_have(const GArray *gaps, enum gap gap);

static inline bool step_has_all_nodes(const struct step *step)
{
    return step->node_indices->len >= step->facts.node_count;
}

/* mpirun starts a daemon on each node, with srun. Whatever that step was given, as through
 * SRUN_CPUS_PER_TASK, the ranks are meant to have all of the job's CPUs. */
bool step_is_of_mpirun(const struct step *step);

/* One struct node_use for each node of these struct step, in the order of the nodes' names. */
GArray *nodes_of_steps(const GPtrArray *steps);

/* The set of the names of nodes that ran one of these struct step, and have not delivered it. */
GHashTable *missing_nodes(struct step *const *steps, guint count);

/* The step whose figures are the run's, if the run is all that it did. */
const struct step *run_own_step(const struct run *run);

/* Whether what one of its steps has noted under that run's key, or an empty one, is the run's. */
bool run_owns_key(const struct run *run, const char *key);

static inline uint64_t run_stopped_ns(const struct run *run)
{
    const struct step *step = run_own_step(run);
    return step ? step->stopped_ns : run->stopped_ns;
}

/* From which its times over time count. */
static inline uint64_t run_origin_unix_ns(const struct run *run)
{
    const struct step *step = run_own_step(run);
    return step ? step->start_unix_ns : run->start_unix_ns;
}

/* Those that all of its steps had. */
unsigned run_modes(const struct run *run);

/* True if its ranks' own figures are not known, and all that ran in its steps stands in. */
bool run_has_whole_steps(const struct run *run);

/* True if several one-rank worlds were folded into the run. */
bool run_is_folded(const struct run *run);

/* True if each rank left a record with all its calls in it. */
bool run_has_all_calls(const struct run *run);

/* Of the last attempt. It is all zeros if that has not been told. */
const struct part_job *job_last_ending(const struct job *job);

/* NULL unless slurmctld has told the attempt's times and CPUs. */
const struct part_job *job_account(const struct job *job, uint32_t attempt);

/* A node cannot tell Slurm's stops from the user's own, during which the job keeps its CPUs. */
bool job_may_have_been_suspended(const struct job *job, uint32_t attempt);

/* The step with which the last attempt has ended, if all its nodes have told how. Else NULL. */
const struct step *job_final_step(const struct job *job);

/* True if a script has launched steps that were not profiled for this report. */
bool job_has_unprofiled_steps(const struct job *job);

/* True if that is so, or steps' parts were lost, or work may have come by ssh, which is no step. */
bool job_has_left_out_steps(const struct job *job);

/* Whether a node without a part, if it is not missing, is known to have run no profiled step. */
bool can_tell_idle(const struct job *job);

/* How many of Slurm's CPUs make a core; 0 if that is not known. */
unsigned job_threads_per_core(const struct job *job);

#endif
