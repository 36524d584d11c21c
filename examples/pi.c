/*
 * Pi by the midpoint rule, with more strips in each round. Every rank has the same work, so this is
 * what a healthy job looks like.
 *
 *     mpicc -O2 -o pi pi.c
 *     srun -n2 ./pi
 */
#include <mpi.h>
#include <stdio.h>

enum {
    SECONDS = 5,
    STRIPS_PER_ROUND = 20000000
};

static double area_of_share(long strips, int rank, int ranks)
{
    double sum = 0;
    for (long strip = rank; strip < strips; strip += ranks) {
        double middle = ((double)strip + 0.5) / (double)strips;
        sum += 4 / (1 + middle * middle);
    }
    return sum / (double)strips;
}

int main(int argc, char **argv)
{
    int rank = 0;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double start = MPI_Wtime();
    double pi = 0;
    for (long round = 1, is_done = 0; !is_done; round++) {
        double area = area_of_share(round * STRIPS_PER_ROUND, rank, ranks);
        MPI_Allreduce(&area, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        is_done = MPI_Wtime() - start > SECONDS;
        MPI_Bcast(&is_done, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("pi is about %.12f\n", pi);
    MPI_Finalize();
    return 0;
}
