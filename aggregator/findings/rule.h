/* A rule is one file here, and one row in findings.c. */
#ifndef JOBPROF_AGGREGATOR_FINDINGS_RULE_H
#define JOBPROF_AGGREGATOR_FINDINGS_RULE_H

#include "aggregator/merge/job.h"
#include "formats/summary.h"

struct evidence {
    const struct job *job;
    const struct run *run;
    json_t *figures;           /* the run's summary, with nothing cut */
    const json_t *job_figures; /* the job's; only for the rules that need it */
    double elapsed_s;
    double cpu_hours; /* allocated to the run */
};

/* The texts are for g_free. */
struct finding {
    double cpu_hours;
    char *rank_set; /* may be NULL */
    char *text;     /* the evidence */
    char *advice;   /* one thing to try */
};

/* Returns false, and leaves the finding as it is, if the rule does not apply. */
typedef bool rule(const struct evidence *evidence, struct finding *finding);

rule find_barriers;
rule find_communication;
rule find_deadlock;
rule find_hang;
rule find_idle_cores;
rule find_idle_gpus;
rule find_idle_nodes;
rule find_load_imbalance;
rule find_memory_excess;
rule find_memory_limit;
rule find_mpi_io;
rule find_narrow_binding;
rule find_one_rank_worlds;
rule find_polling;
rule find_slow_node;
rule find_slow_start;
rule find_small_messages;
rule find_too_many_threads;

/* A shorter run says too little of how its time goes. */
#define LEAST_SECONDS 4

/* A loss of less than this share of a run is not worth a reader's time. */
#define NOTABLE_SHARE 0.2

/* The CPU-hours of the span that the efficiencies cover. */
double span_cpu_hours(const struct evidence *evidence);

/* The share of that span which even the busiest rank spends in MPI. */
double communication_loss(const struct evidence *evidence);

/* The share of it that the ranks spend in the functions that are chosen, but at most that loss:
 * what is beyond it is waiting for slower ranks. */
double loss_in(const struct evidence *evidence, bool (*is_chosen)(const struct part_function *));

/* "rank 3" or "ranks 0-2", for g_free. */
char *ranks_phrase(const char *rank_set);

#endif
