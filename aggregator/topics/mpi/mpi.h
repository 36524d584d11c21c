/* A run's MPI calls: their sums, who sent to whom, the efficiencies that follow from them, and
 * where the ranks that did not finish were. */
#ifndef JOBPROF_AGGREGATOR_TOPICS_MPI_MPI_H
#define JOBPROF_AGGREGATOR_TOPICS_MPI_MPI_H

#include "aggregator/topics/topic.h"

/* The whole matrix for up to 8 ranks. */
#define HEAVIEST_PAIRS 64

/* The unfinished ranks that were in one function. */
struct last_call {
    GArray *ranks; /* int */
    uint64_t longest_ns;
    struct awaited awaited; /* its flags are 0 unless it is the same for all */
};

static inline void last_call_add(struct last_call *call, int rank, uint64_t ns,
                                 const struct awaited *awaited)
{
    if (call->ranks->len == 0)
        call->awaited = *awaited;
    else if (memcmp(&call->awaited, awaited, sizeof *awaited) != 0)
        call->awaited.flags = 0;
    g_array_append_val(call->ranks, rank);
    call->longest_ns = MAX(call->longest_ns, ns);
}

/* An unfinished rank that had nothing under way but a call whose peers are on record. */
struct blocked_rank {
    int rank;
    struct awaited awaited;
    uint32_t world_collectives;
    const char *function; /* the same pointer for the same name */
    uint64_t entered_unix_ns;
    uint64_t running_unix_ns;
    guint first_message; /* these two in the run's `messages` */
    guint message_count;
};

/* One that has left MPI_Finalize. */
struct finished_rank {
    int rank;
    uint32_t world_collectives;
};

struct rank_work {
    const char *node;
    uint64_t useful_ns;
    uint64_t mpi_ns;
    uint64_t cpu_wait_ns; /* a part of those two */
    int rank;
    uint32_t mix; /* a hash of the functions that make up a notable share of its calls */
};

#define MATRIX_BINS 64

struct matrix {
    int ranks_per_bin;
    int bins;
    struct matrix_cell {
        uint64_t messages;
        uint64_t bytes;
    } * cells; /* row by row; NULL until the first pair */
};

struct run_mpi {
    GHashTable *functions;  /* struct part_function, by name */
    GArray *works;          /* struct rank_work */
    GArray *calls;          /* of the last of those, until its mix is known */
    GHashTable *last_calls; /* struct last_call, by function or "" */
    GArray *blocked;        /* struct blocked_rank */
    GArray *finished;       /* struct finished_rank */
    uint64_t last_finish_unix_ns;
    GArray *messages; /* struct open_message */
    uint64_t pair_count;
    uint64_t pair_messages;
    uint64_t pair_bytes;
    GArray *heaviest_pairs; /* struct part_pair, the heaviest first */
    struct matrix matrix;
};

/* It is empty for a run without MPI. */
const struct run_mpi *run_mpi(const struct run *run);

/* A run's length, cost and efficiencies, as jobprof-counting(7) defines them. A figure that cannot
 * be had is NAN. */
struct efficiency {
    double elapsed_s;
    double allocated_cpu_s;
    double cpu;
    double parallel;
    double load_balance;
    double communication;
    bool estimated; /* the last three rest on sampled polls enough to matter */
};

struct efficiency run_efficiency(const struct run *run);

/* Bounds on the time that the busiest rank would spend in MPI if no rank ever had to wait for
 * another, by what slow and fast networks take for the run's calls and bytes. */
struct transfer {
    double least_s;
    double most_s;
};

struct transfer run_transfer(const struct run *run);

/* Sent and received, and for MPI-IO written and read. */
void set_bytes(json_t *summary, enum function_group group, uint64_t out, uint64_t in);

/* One entry of last_calls. The function's name is empty outside MPI. */
json_t *last_call_summary(const char *name, const struct last_call *call);

/* For the topic's own files. */
extern const struct topic_section mpi_sections[];
json_t *awaited_summary(const struct awaited *awaited);
void mpi_finish(struct job *job);
json_t *deadlock_summary(const struct run *run); /* null unless the last calls prove one */

#endif
