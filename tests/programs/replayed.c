/* Patterns that a replay with one thread and one communicator cannot follow as they are. */
#include <pthread.h>

#include "cases.h"

#define THREADS 3
#define ROUNDS 10
#define LARGE 100000

static int size;

/* One thread receives all that another sends, so their order in a rank is any. */
static void *pass_on(void *number)
{
    static char buffers[THREADS][LARGE];
    int thread = *(int *)number;
    for (int round = 0; round < ROUNDS; round++) {
        int count = round % 2 ? LARGE : round;
        if (thread == 0)
            MPI_Send(buffers[0], count, MPI_CHAR, (rank + 1) % size, 5, WORLD);
        else if (thread == 1)
            MPI_Recv(buffers[1], LARGE, MPI_CHAR, MPI_ANY_SOURCE, 5, WORLD, MPI_STATUS_IGNORE);
        else
            MPI_Barrier(WORLD);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t all[THREADS];
    int numbers[THREADS];
    MPI_Comm_size(WORLD, &size);
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        REQUIRE(pthread_create(&all[i], NULL, pass_on, &numbers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
}

/* On three ranks: ranks 0 and 2 have collectives of their own, and each puts to itself. */
static void subgroup(void)
{
    MPI_Comm comm;
    MPI_Win window;
    int *memory = NULL;
    MPI_Comm_split(WORLD, rank % 2, -rank, &comm);
    MPI_Bcast(in, 10, MPI_INT, 0, comm);
    MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, comm);
    MPI_Alltoall(out, 3, MPI_INT, in, 3, MPI_INT, comm);
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_SELF, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {{"threads", threads}, {"subgroup", subgroup}};
    int level =
        argc > 1 && strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    return run_case(argc, argv, cases, LENGTH(cases), level);
}
