/* ranks NAME SECONDS: rank 0 computes in the function of that name while the others wait in MPI. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "spin.h"

OWN_FRAME static void early(double seconds)
{
    SPIN(seconds); /* line: early */
}

OWN_FRAME static void late(double seconds)
{
    SPIN(1.001 * seconds);
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        (strcmp(argv[1], "early") == 0 ? early : late)(atof(argv[2]));
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
