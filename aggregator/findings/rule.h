/* What a rule is given, and what it gives back. A rule is one function in the file of its subject,
 * and one row in findings.c. */
#ifndef JOBPROF_AGGREGATOR_FINDINGS_RULE_H
#define JOBPROF_AGGREGATOR_FINDINGS_RULE_H

#include "aggregator/budget/budget.h"
#include "aggregator/findings/findings.h"
#include "formats/frames.h"

#define MIB (1024.0 * 1024)

/* Of the samples, and how many of those it takes to say so. */
#define HOT_SHARE 0.25
#define LEAST_SAMPLES 50

struct evidence {
    const struct job *job;
    const struct run *run;
    double elapsed_s;
    struct budget budget;      /* the run's */
    struct rank_times ranks;   /* all zeros without MPI */
    const json_t *figures;     /* the run's summary, with nothing cut */
    const json_t *job_figures; /* the job's; NULL but for its costliest run */
};

/* The texts are for g_free. They are uploaded, so they name no argument, and a path only if its
 * topic forgets that for an upload. */
struct finding {
    double share; /* of the run's CPU-hours that is at stake; of the job's for a rule on the job */
    char *rank_set;                    /* may be NULL */
    char *text;                        /* the evidence */
    char *advice;                      /* one thing to try */
    const struct call_site *call_site; /* where the most time is lost; may be NULL */
    const char *node;                  /* that is to blame; may be NULL */
    json_t *place; /* of the cause, from source_place(); without one, the call site is taken */
    bool explains_sleep; /* the threads that sleep, or wait for files, are a part of it */
    bool explains_work;  /* it names a function that only some ranks run, and so what that calls */
};

/* Returns false, and sets no text, if the rule does not apply. */
typedef bool rule(const struct evidence *evidence, struct finding *finding);

/* crash.c */
rule find_crash;

/* start.c */
rule find_one_rank_worlds;
rule find_slow_start;

/* stuck.c */
rule find_deadlock;
rule find_hang;

/* imbalance.c */
rule find_slow_node;
rule find_starved_ranks;
rule find_serial_ends;
rule find_load_imbalance;
rule find_uneven_groups;

/* Whether some ranks have clearly more work than their like. */
bool has_laggards(const struct evidence *evidence);

/* Adds to the finding's text what its ranks do that the others do not, and sets its place. Returns
 * true if that is a function in which no other rank was seen. */
bool explain_lateness(const struct evidence *evidence, struct finding *finding);

/* late.c */
rule find_late_rank;
rule find_late_sender;
rule find_late_receiver;

/* communication.c */
rule find_mpi_io;
rule find_uneven_data;
rule find_sparse_alltoall;
rule find_barriers;
rule find_polling;
rule find_small_messages;
rule find_serialized;
rule find_moving_imbalance;
rule find_communication;

/* placement.c */
rule find_placement;

/* io.c */
rule find_one_rank_io;
rule find_tiny_io;
rule find_lookup_storm;
rule find_costly_io_calls;

/* cores.c */
rule find_narrow_binding;
rule find_too_many_threads;
rule find_idle_cores;
rule find_unused_cpus;
rule find_idle_gpus;
rule find_idle_nodes;

/* threads.c */
rule find_cpu_contention;
rule find_io_bound;
rule find_blocked;
rule find_serial_section;
rule find_thread_imbalance;

/* python.c */
rule find_gil;
rule find_awaited_rank;

/* trends.c */
rule find_memory_growth;
rule find_slowdown;

/* build.c */
rule find_unoptimized_build;
rule find_slow_library;

/* limits.c */
rule find_memory_limit;
rule find_memory_excess;
rule find_time_excess;

/* Adds a sentence to the finding's text. */
void add_evidence(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sets the finding's place, and returns its name like "update (halo.c:88)", for g_free. */
char *place_at(struct finding *finding, const char *function, const char *file, unsigned line);

/* Turns a share of the ranks' span into one of the whole run. */
double share_of_run(const struct evidence *evidence, double of_span);

/* Turns a share of the CPU time into one of the run's length. */
double share_of_length(const struct evidence *evidence, double of_cpu_time);

typedef bool function_choice(const char *name, enum function_group group);

/* Chooses all but starting and ending MPI. */
function_choice is_working_call;

/* Chooses point-to-point calls, and those that complete requests. */
function_choice is_between_two;

/* Chooses MPI_Test, MPI_Iprobe and their like. */
function_choice is_poll;

/* The sum of the functions that are chosen, over all ranks. It has no name. */
struct part_function sum_of_calls(const struct evidence *evidence, function_choice *is_chosen);

/* The time of that sum. */
double seconds_in(const struct evidence *evidence, function_choice *is_chosen);

/* Of the functions that are chosen; NULL if none has a call site. */
const struct call_site *costliest_call_site(const struct evidence *evidence,
                                            function_choice *is_chosen);

#endif
