/* Three barriers, for which another file starts and ends MPI. */
#include <mpi.h>

int main(void)
{
    for (int i = 0; i < 3; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    return 0;
}
