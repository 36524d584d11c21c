/* share SECONDS: polls MPI for that much CPU time, and computes for as long, by turns. With OpenMP
 * it first has one parallel region. */
#include <mpi.h>
#include <stdlib.h>
#include <time.h>

#define TURNS 40

static volatile double sink = 1.5;

int main(int argc, char **argv)
{
    clock_t turn = (clock_t)(atof(argv[argc - 1]) * CLOCKS_PER_SEC / TURNS);
    int flag = 0;
    MPI_Init(NULL, NULL);
#pragma omp parallel num_threads(2)
    for (int i = 0; i < 1000; i++)
        sink = 1 + 1 / sink;
    for (int round = 0; round < TURNS; round++) {
        for (clock_t end = clock() + turn; clock() < end;) {
            for (int i = 0; i < 5000; i++)
                MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
        }
        for (clock_t end = clock() + turn; clock() < end;) {
            for (int i = 0; i < 50000; i++)
                sink = 1 + 1 / sink;
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
