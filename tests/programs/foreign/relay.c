/* Ten times, each even rank sends 400 bytes to the next, and gets 8 back. Then rank 0 sends 28
 * bytes to the last rank, which is the first of a communicator of their own. */
#include <mpi.h>
#include <stddef.h>

int main(void)
{
    int rank = 0;
    int size = 0;
    int data[100] = {0};
    MPI_Comm reversed = MPI_COMM_NULL;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < 20; step++) {
        if (step % 2 == rank % 2)
            MPI_Send(data, step % 2 ? 2 : 100, MPI_INT, rank ^ 1, 5, MPI_COMM_WORLD);
        else
            MPI_Recv(data, step % 2 ? 2 : 100, MPI_INT, rank ^ 1, 5, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    if (rank == 0)
        MPI_Send(data, 7, MPI_INT, 0, 9, reversed);
    if (rank == size - 1)
        MPI_Recv(data, 7, MPI_INT, size - 1, 9, reversed, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
