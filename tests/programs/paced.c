/* paced MS EXTRA_MS: the ranks share MS of work, and the last has EXTRA_MS more; then they all meet
 * in MPI_Allreduce. Work is sleep, which a busy machine distorts least. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    usleep(1000 * (atoi(argv[1]) / size + (rank == size - 1 ? atoi(argv[2]) : 0)));
    MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return MPI_Finalize();
}
