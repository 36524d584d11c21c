/* Cases for the recording of traces. */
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
        {"many", many},         {"noise", noise},   {"polls", polls},
        {"callback", callback}, {"paused", paused}, {"flood", flood},
    };
    return run_case(argc, argv, cases, LENGTH(cases), MPI_THREAD_SINGLE);
}
