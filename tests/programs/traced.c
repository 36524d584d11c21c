/* Cases for the recording of traces. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "cases.h"

static void exchange(int times)
{
    for (int i = 0; i < times; i++)
        MPI_Sendrecv(out, 1 + i % 7, MPI_INT, 0, 0, in, 7, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void many(void)
{
    exchange(atoi(arguments[2]));
}

/* Tags that do not compress, at a pace that any tracer keeps up with. */
static void noise(void)
{
    for (int i = 0; i < 600000; i++) {
        int tag = (int)(lrand48() % 32768);
        MPI_Sendrecv(out, 1, MPI_INT, 0, tag, in, 1, MPI_INT, 0, tag, WORLD, MPI_STATUS_IGNORE);
        if (i % 1000 == 0)
            usleep(1000);
    }
}

/* 50,000 empty probes, 40,000 empty polls of two functions, and one of each that finds something.
 */
static void polls(void)
{
    int flag = 0;
    MPI_Request request;
    for (int i = 0; i < 50000; i++)
        MPI_Iprobe(0, 1, WORLD, &flag, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 1, MPI_INT, 0, 2, WORLD, &request);
    for (int i = 0; i < 20000; i++) {
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        MPI_Iprobe(0, 1, WORLD, &flag, MPI_STATUS_IGNORE);
    }
    MPI_Ssend(out, 1, MPI_INT, 0, 2, WORLD);
    MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    REQUIRE(flag);
}

static int on_delete(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    exchange(2);
    return MPI_SUCCESS;
}

static void callback(void)
{
    int key = 0;
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_set_attr(copy, key, NULL);
    MPI_Comm_free(&copy);
}

static void paused(void)
{
    exchange(1);
    MPI_Pcontrol(0);
    exchange(1000);
    MPI_Pcontrol(1);
    exchange(1);
}

/* Between two pauses, each message has a tag of its own. */
static void window(void)
{
    for (int step = 0; step < 30; step++) {
        if (step % 10 == 0)
            MPI_Pcontrol(step == 10);
        MPI_Sendrecv(out, 1, MPI_INT, !rank, step, in, 1, MPI_INT, !rank, step, WORLD,
                     MPI_STATUS_IGNORE);
    }
}

static void *probe_in_two_pauses(void *turns)
{
    for (int flag = 0, pause = 0; pause < 2; pause++) {
        pthread_barrier_wait(turns);
        MPI_Iprobe(0, 1, WORLD, &flag, MPI_STATUS_IGNORE);
        pthread_barrier_wait(turns);
    }
    return NULL;
}

static void thread_in_pauses(void)
{
    pthread_t helper;
    pthread_barrier_t turns;
    pthread_barrier_init(&turns, NULL, 2);
    REQUIRE(pthread_create(&helper, NULL, probe_in_two_pauses, &turns) == 0);
    for (int pause = 0; pause < 2; pause++) {
        MPI_Pcontrol(0);
        pthread_barrier_wait(&turns);
        pthread_barrier_wait(&turns);
        MPI_Pcontrol(1);
        exchange(20);
    }
    pthread_join(helper, NULL);
}

/* Of 80, 12 and 16 bytes, the first does not fit. */
static void truncated(void)
{
    static const int counts[] = {20, 3, 4};
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < LENGTH(counts); i++) {
        if (rank == 0)
            MPI_Send(out, counts[i], MPI_INT, 1, 0, WORLD);
        else
            REQUIRE((MPI_Recv(in, 5, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS) ==
                    (i > 0));
    }
}

/* Stops the process with the given id, the tracer, for more messages than the largest ring holds.
 */
static void flood(void)
{
    pid_t tracer = atoi(arguments[2]);
    exchange(10);
    REQUIRE(tracer > 1 && kill(tracer, SIGSTOP) == 0);
    exchange(400000);
    kill(tracer, SIGCONT);
    /* It has no way to know when there is room again. */
    for (int i = 0; i < 100; i++) {
        usleep(10000);
        MPI_Barrier(WORLD);
    }
    exchange(10);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"many", many},           {"noise", noise},
        {"polls", polls},         {"callback", callback},
        {"paused", paused},       {"flood", flood},
        {"window", window},       {"thread_in_pauses", thread_in_pauses},
        {"truncated", truncated},
    };
    int has_threads = argc > 1 && strcmp(argv[1], "thread_in_pauses") == 0;
    return run_case(argc, argv, cases, LENGTH(cases),
                    has_threads ? MPI_THREAD_SERIALIZED : MPI_THREAD_SINGLE);
}
