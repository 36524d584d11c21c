/* fill_mpi MIB ROUNDS: each rank fills that much memory, and then makes rounds of calls. There is
 * also one barrier before it fills. */
#include <mpi.h>

#include "fill.h"

int main(int argc, char **argv)
{
    int rank = 0;
    int sum = 0;
    if (argc != 3)
        return EXIT_FAILURE;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    fill_to(atol(argv[1]));
    for (int round = atoi(argv[2]); round > 0; round--) {
        MPI_Sendrecv(&rank, 1, MPI_INT, rank, 0, &sum, 1, MPI_INT, rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    if (rank == 0)
        puts("survived");
    return EXIT_SUCCESS;
}
