/* A rank's row of a call's count matrices: what it sends to each rank, and gets from each. */
#ifndef JOBPROF_INJECTOR_MPI_ROWS_H
#define JOBPROF_INJECTOR_MPI_ROWS_H

#include "injector/mpi/collectives.h"

enum exchange_kind {
    ALL_TO_ALL,
    GATHER_TO_ALL,
    GATHER,
    SCATTER,
    REDUCE_AND_SCATTER
};

/* A call's arguments, of which only those that are significant on this rank are read. */
struct exchange {
    enum exchange_kind kind;
    const struct blocks *send;
    const struct blocks *receive;
    int root;
};

#define EXCHANGE(kind, send, receive, root) (&(struct exchange){kind, send, receive, root})

/* One count for each of `ranks` peers from `first` on. */
struct row_side {
    struct blocks blocks;
    int first;
    int ranks;
};

struct row_sides {
    struct row_side send;
    struct row_side receive;
};

/* Returns false if this rank cannot know its row. */
bool row_of(const struct exchange *exchange, const struct communicator *known,
            struct row_sides *row);

enum hearing row_hearing(const struct exchange *exchange, const struct communicator *known,
                         const struct row_sides *row);

size_t row_most_bytes(const struct communicator *known);

/* As a struct log_row has its sides, with the peers from that column on. Returns the end. */
uint8_t *row_put(uint8_t *next, const struct row_sides *row, int first_column);

#endif
