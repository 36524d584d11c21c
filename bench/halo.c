/* halo ROUNDS: exchanges messages with a neighbour as LAMMPS does, with a reduction every tenth
 * round. It computes between rounds, so that a trace of it has no gap. */
#include <mpi.h>
#include <stdlib.h>

#include "bench/bare.h"

#define WORK_NS 10000
#define MOST_VALUES 256

int main(int argc, char **argv)
{
    static double out[MOST_VALUES];
    static double in[MOST_VALUES];
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = atoi(argv[1]); round > 0; round--) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Irecv(in, MOST_VALUES, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
                  &request);
        MPI_Send(out, 1 + round % MOST_VALUES, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (round % 10 == 0)
            MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        for (double start_ns = now_ns(); now_ns() < start_ns + WORK_NS;)
            continue;
    }
    return MPI_Finalize();
}
