/* solver ROUNDS [spin|fault|late|hang]: each round, every rank sends 100 ints to the next and joins
 * a barrier. Then rank 1 computes for a second, crashes, or sleeps for 2 s or for ever, while the
 * others wait. Each rank prints a line. The tests find lines of this file by the words in their
 * comments. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static int *volatile nowhere;
static volatile double sum;

static APART void exchange(int rank, int size)
{
    int out[100] = {0};
    int in[100];
    MPI_Sendrecv(out, 100, MPI_INT, (rank + 1) % size, 0, in, 100, MPI_INT,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD); /* the barrier */
    sum += 1;
}

static APART void relax(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC; clock() < end;) {
        for (int i = 0; i < 1000000; i++)
            sum += i;
    }
}

static APART void update(void)
{
    *nowhere = 1; /* the fault */
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = 1; round <= atoi(argv[1]); round++)
        exchange(rank, size);
    const char *then = argc > 2 && rank == 1 ? argv[2] : "";
    if (strcmp(then, "spin") == 0)
        relax();
    if (strcmp(then, "fault") == 0)
        update();
    if (strcmp(then, "late") == 0)
        sleep(2);
    if (strcmp(then, "hang") == 0)
        pause(); /* the hang */
    MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d ranks add up to %d\n", size, rank);
    return MPI_Finalize();
}
