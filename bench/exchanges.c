/* exchanges CALLS PERIOD [compare]: calls of MPI_Alltoallv on two ranks, whose counts come round
 * after that many. With "compare", each block of them is also made past jobprof, and rank 0 prints
 * "exchanges BARE_NS PUBLIC_NS" for all. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/bare.h"

#define BLOCK_CALLS 1000

/* Each of the four counts is one digit of the call's number. */
#define BASE 32

static double time_block(__typeof__(MPI_Alltoallv) *exchange, int first, int period, int rank)
{
    static char buffers[2][2 * BASE];
    static const int places[] = {0, BASE};
    double start_ns = now_ns();
    for (int call = first; call < first + BLOCK_CALLS; call++) {
        int counts[2][2];
        for (int i = 0, rest = call % period; i < 4; i++, rest /= BASE)
            counts[(i + i / 2) % 2][i / 2] = 1 + rest % BASE;
        int received[] = {counts[0][rank], counts[1][rank]};
        exchange(buffers[0], counts[rank], places, MPI_CHAR, buffers[1], received, places, MPI_CHAR,
                 MPI_COMM_WORLD);
    }
    return now_ns() - start_ns;
}

int main(int argc, char **argv)
{
    int rank = 0;
    double ns[2] = {0};
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    __typeof__(MPI_Alltoallv) *bare = argc > 3 ? bare_function("PMPI_Alltoallv") : NULL;
    if (bare)
        time_block(bare, 0, 1, rank);
    for (int first = 0; first < atoi(argv[1]); first += BLOCK_CALLS) {
        ns[0] += bare ? time_block(bare, first, atoi(argv[2]), rank) : 0;
        ns[1] += time_block(MPI_Alltoallv, first, atoi(argv[2]), rank);
    }
    if (rank == 0)
        printf("exchanges %.0f %.0f\n", ns[0], ns[1]);
    MPI_Finalize();
}
