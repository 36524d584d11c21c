/* calls [stall]: MPI calls from known lines, each marked with a comment "site: NAME". */
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))
#define WORLD MPI_COMM_WORLD

static int rank;
static char out[1000];
static char in[2][1000];

/* Keeps a call from being the last thing that its function does, and so from becoming a jump. */
static volatile int failures;

/* Each receive's bytes become known after the other site has been called. */
OWN_FRAME static void exchange(void)
{
    MPI_Request requests[2];
    failures += MPI_Irecv(in[0], 1000, MPI_CHAR, 1 - rank, 0, WORLD, requests);     /* site: few */
    failures += MPI_Irecv(in[1], 1000, MPI_CHAR, 1 - rank, 1, WORLD, requests + 1); /* site: many */
    failures += MPI_Send(out, 10, MPI_CHAR, 1 - rank, 0, WORLD);  /* site: short */
    failures += MPI_Send(out, 700, MPI_CHAR, 1 - rank, 1, WORLD); /* site: long */
    failures += MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

OWN_FRAME static void sum(void)
{
    failures += MPI_Allreduce(MPI_IN_PLACE, out, 8, MPI_BYTE, MPI_BOR, WORLD); /* site: sum */
}

OWN_FRAME static void late_sum(void)
{
    if (rank == 0)
        usleep(300000);
    sum(); /* site: late */
    failures += 0;
}

static inline __attribute__((always_inline)) void meet(void)
{
    failures += MPI_Barrier(WORLD); /* site: inlined */
}

static void *post(void *request)
{
    failures += MPI_Irecv(in[0], 1000, MPI_CHAR, 1 - rank, 2, WORLD, request); /* site: thread */
    return NULL;
}

OWN_FRAME static void finish_for_another_thread(void)
{
    pthread_t thread;
    MPI_Request request = MPI_REQUEST_NULL;
    pthread_create(&thread, NULL, post, &request);
    pthread_join(thread, NULL);
    failures += MPI_Ssend(out, 33, MPI_CHAR, 1 - rank, 2, WORLD);
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): the thread has posted it */
    failures += MPI_Wait(&request, MPI_STATUS_IGNORE);
}

OWN_FRAME static void poll_twice(void)
{
    int flag = 0;
    for (int i = 0; i < 30000; i++) {
        failures += MPI_Iprobe(0, 9, WORLD, &flag, MPI_STATUS_IGNORE); /* site: often */
        if (i % 3 == 0)
            failures += MPI_Iprobe(0, 8, WORLD, &flag, MPI_STATUS_IGNORE); /* site: seldom */
    }
}

int main(int argc, char **argv)
{
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    for (int i = 0; i < 50; i++) {
        exchange(); /* site: loop */
        if (i % 10 == 0)
            meet(); /* site: meet */
    }
    poll_twice();
    finish_for_another_thread();
    sum();
    late_sum();
    if (argc > 1) {
        alarm(1);
        failures += MPI_Ssend(out, 1, MPI_CHAR, 1 - rank, 7, WORLD); /* site: stuck */
    }
    MPI_Finalize();
    return failures;
}
