/* Collective calls whose counts, times and stacks are known. Each case says for how many ranks. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#include "cases.h"

#define MOST_RANKS 8
#define BLOCK 128 /* ints of the buffers for each rank */

static const int places[MOST_RANKS] = {0,         BLOCK,     2 * BLOCK, 3 * BLOCK,
                                       4 * BLOCK, 5 * BLOCK, 6 * BLOCK, 7 * BLOCK};

/* Each rank sends that many ints to each. */
static void exchange_evenly(int count, MPI_Comm comm)
{
    int counts[MOST_RANKS];
    int got[LENGTH(in)];
    for (int i = 0; i < MOST_RANKS; i++)
        counts[i] = count;
    MPI_Alltoallv(out, counts, places, MPI_INT, got, counts, places, MPI_INT, comm);
}

/* 3 */
static void rising(void)
{
    const int sent[] = {0, 1, 2};
    const int received[] = {rank, rank, rank};
    const int near[] = {0, 2, 4};
    MPI_Alltoallv(out, sent, near, MPI_DOUBLE, in, received, near, MPI_DOUBLE, WORLD);
}

/* 2 */
static void forms(void)
{
    const int counts[] = {1, 2};
    const int own[] = {counts[rank], counts[rank]};
    const int byte_places[] = {0, 64};
    const MPI_Datatype types[] = {MPI_CHAR, MPI_DOUBLE};
    const MPI_Datatype own_types[] = {types[rank], types[rank]};
    MPI_Request requests[6];
    MPI_Alltoall(out, 3, MPI_SHORT, in, 3, MPI_SHORT, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 3, MPI_SHORT, WORLD);
    MPI_Alltoallw(out, counts, byte_places, types, in, own, byte_places, own_types, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, places, MPI_INT, WORLD);
    MPI_Gatherv(out, counts[rank], MPI_INT, in, rank ? counts : NULL, rank ? places : NULL,
                rank ? MPI_INT : MPI_DATATYPE_NULL, 1, WORLD);
    MPI_Scatterv(out, rank ? NULL : counts, rank ? NULL : places, MPI_INT, rank ? in : MPI_IN_PLACE,
                 counts[rank], MPI_INT, 0, WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
    static int got[6][2 * BLOCK];
    MPI_Ialltoallv(out, counts, places, MPI_INT, got[0], own, places, MPI_INT, WORLD, &requests[0]);
    MPI_Ialltoallw(out, counts, byte_places, types, got[1], own, byte_places, own_types, WORLD,
                   &requests[1]);
    MPI_Iallgatherv(out, counts[rank], MPI_INT, got[2], counts, places, MPI_INT, WORLD,
                    &requests[2]);
    MPI_Igatherv(out, counts[rank], MPI_INT, got[3], counts, places, MPI_INT, 0, WORLD,
                 &requests[3]);
    MPI_Iscatterv(out, counts, places, MPI_INT, got[4], counts[rank], MPI_INT, 1, WORLD,
                  &requests[4]);
    MPI_Ireduce_scatter(out, got[5], counts, MPI_INT, MPI_SUM, WORLD, &requests[5]);
    MPI_Waitall(LENGTH(requests), requests, MPI_STATUSES_IGNORE);
}

#if HAS_LARGE_COUNTS
/* 2; only one rank uses the form. */
static void large_counts(void)
{
    const MPI_Count counts[] = {1, 1};
    const MPI_Aint far[] = {0, 1};
    if (rank)
        MPI_Alltoallv_c(out, counts, far, MPI_INT, in, counts, far, MPI_INT, WORLD);
    else
        exchange_evenly(1, WORLD);
    exchange_evenly(1, WORLD);
}
#else
#define large_counts lacks_large_counts
#endif

static void use_and_free(int count, MPI_Comm *comm)
{
    exchange_evenly(count, *comm);
    MPI_Comm_free(comm);
}

static void use_group_of(int count, int first, int second)
{
    MPI_Group world;
    MPI_Group pair;
    MPI_Comm comm;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){first, second}, &pair);
    if (rank == first || rank == second) {
        MPI_Comm_create_group(WORLD, pair, 7, &comm);
        use_and_free(count, &comm);
    }
    MPI_Group_free(&pair);
    MPI_Group_free(&world);
}

/* 4; each communicator is used with a count of its own. */
static void communicators(void)
{
    MPI_Comm one;
    MPI_Comm other;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &one);
    MPI_Comm_idup(WORLD, &other, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    use_and_free(2, &other);
    use_and_free(1, &one);
    MPI_Comm_dup(WORLD, &one);
    use_and_free(3, &one);

    MPI_Comm_split(WORLD, rank ? 0 : MPI_UNDEFINED, -rank, &one);
    if (rank)
        use_and_free(4, &one);
    use_group_of(5, 0, 1);
    use_group_of(6, 0, 2);
    use_group_of(7, 0, 1);

    MPI_Comm half;
    MPI_Comm_split(WORLD, rank > 0, 0, &half);
    MPI_Comm_dup(half, &one);
    use_and_free(rank ? 9 : 8, &one);
    MPI_Intercomm_create(half, 0, WORLD, rank ? 0 : 1, 0, &one);
    MPI_Intercomm_merge(one, rank == 0, &other);
    use_and_free(10, &one);
    use_and_free(11, &other);
}

static void *copy_and_use(void *parent)
{
    MPI_Comm copy;
    int length = 0;
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Comm_get_name(*(MPI_Comm *)parent, name, &length);
    int count = atoi(name);
    usleep((useconds_t)(count == rank + 1 ? 20000 : 0));
    MPI_Comm_dup(*(MPI_Comm *)parent, &copy);
    for (int i = 0; i < 20; i++)
        exchange_evenly(count, copy);
    return NULL;
}

/* 2; the ranks' threads start in opposite orders. */
static void threads(void)
{
    MPI_Comm parents[2];
    pthread_t both[2];
    for (int i = 0; i < 2; i++) {
        MPI_Comm_dup(WORLD, &parents[i]);
        MPI_Comm_set_name(parents[i], i ? "2" : "1");
    }
    for (int i = 0; i < 2; i++)
        pthread_create(&both[i], NULL, copy_and_use, &parents[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(both[i], NULL);
}

/* 2; CALLS PERIOD [kill]: the count is the call's number modulo the period, in two digits. */
static void cycle(void)
{
    int period = atoi(arguments[3]);
    static char bytes[2][2000];
    for (int call = 0; call < atoi(arguments[2]); call++) {
        const int counts[] = {call % period % 1000, call % period / 1000};
        const int own[] = {counts[rank], counts[rank]};
        MPI_Alltoallv(bytes[0], counts, (int[]){0, 1000}, MPI_CHAR, bytes[1], own, (int[]){0, 1000},
                      MPI_CHAR, WORLD);
    }
    MPI_Barrier(WORLD);
    if (arguments[4])
        raise(SIGKILL);
}

/* 2; rank 1 pauses for call 1. */
static void paused(void)
{
    for (int call = 0; call < 3; call++) {
        MPI_Pcontrol(!rank || call != 1);
        exchange_evenly(call + 1, WORLD);
    }
}

/* Like those of a mesh, which a seed decides. */
static int random_count(unsigned seed, int matrix, int source, int destination)
{
    unsigned state =
        seed * 7919 + (unsigned)(matrix % (source + 2) * 64 + source * 8 + destination);
    rand_r(&state);
    return rand_r(&state) % 2 ? rand_r(&state) % BLOCK : 0;
}

/* 3; SEED: rank 0 prints each call's number, source, destination and count, but for zeros. */
static void at_random(void)
{
    unsigned seed = (unsigned)atoi(arguments[2]);
    unsigned state = seed;
    for (int call = 0, matrix = 0; call < 120; call++) {
        int sent[3];
        int received[3];
        matrix = call / 40 == 1 ? call % 3 : rand_r(&state) % 3 ? matrix : rand_r(&state) % 12;
        for (int i = 0; i < 3; i++) {
            sent[i] = random_count(seed, matrix, rank, i);
            received[i] = random_count(seed, matrix, i, rank);
        }
        MPI_Alltoallv(out, sent, places, MPI_INT, in, received, places, MPI_INT, WORLD);
        for (int cell = 0; rank == 0 && cell < 9; cell++) {
            int count = random_count(seed, matrix, cell / 3, cell % 3);
            if (count)
                printf("%d %d %d %d\n", call, cell / 3, cell % 3, count);
        }
    }
}

static __attribute__((noinline)) void transpose(void)
{
    exchange_evenly(1, WORLD);
    __asm__("");
}

static __attribute__((noinline)) void migrate(void)
{
    exchange_evenly(2, WORLD);
    __asm__("");
}

/* 2 */
static void stacks(void)
{
    for (int step = 0; step < 3; step++) {
        transpose();
        if (step > 0)
            migrate();
    }
    __asm__("");
}

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The wall clock is the same on all test nodes. A rank that finds its moment gone skips no call. */
static void sleep_until(int64_t ns)
{
    struct timespec until = {ns / 1000000000, ns % 1000000000};
    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, NULL);
}

static void ask_and_answer(void)
{
    if (rank == 0)
        MPI_Ssend(out, 1, MPI_INT, 1, 1, WORLD);
    MPI_Recv(in, 1, MPI_INT, !rank, 1, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(out, 1, MPI_INT, 0, 1, WORLD);
}

static __attribute__((noinline)) void meet(const char *how)
{
    if (strcmp(how, "alltoallv") == 0)
        exchange_evenly(1, WORLD);
    else if (strcmp(how, "bcast") == 0)
        MPI_Bcast(in, 1, MPI_INT, 0, WORLD);
    else if (strcmp(how, "sendrecv") == 0)
        MPI_Sendrecv(out, 1, MPI_INT, !rank, 1, in, 1, MPI_INT, !rank, 1, WORLD, MPI_STATUS_IGNORE);
    else if (strcmp(how, "ssend") == 0)
        ask_and_answer();
    else
        MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
    __asm__("");
}

/* 2; CALLS HOW WHO: a call each 10 ms, to which that rank comes 5 ms late. With "turns" each does
 * in turn. Waking takes time too, so rank 0 prints how far apart they really came to each call. */
static void late(void)
{
    static int64_t entries_ns[2][1000];
    int calls = atoi(arguments[2]);
    int64_t start_ns = now_ns(CLOCK_REALTIME) + 50000000;
    MPI_Sendrecv_replace(&start_ns, 1, MPI_INT64_T, rank ? MPI_PROC_NULL : 1, 0,
                         rank ? 0 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    for (int64_t call = 0; call < calls; call++) {
        int who = strcmp(arguments[4], "turns") != 0 ? atoi(arguments[4]) : (int)call % 2;
        sleep_until(start_ns + call * 10000000 + (rank == who ? 5000000 : 0));
        entries_ns[0][call] = now_ns(CLOCK_REALTIME);
        meet(arguments[3]);
    }
    MPI_Sendrecv(entries_ns[0], calls, MPI_INT64_T, !rank, 0, entries_ns[1], calls, MPI_INT64_T,
                 !rank, 0, WORLD, MPI_STATUS_IGNORE);
    for (int call = 0; rank == 0 && call < calls; call++)
        printf("%.9f\n", (double)llabs(entries_ns[0][call] - entries_ns[1][call]) / 1e9);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"rising", rising},   {"forms", forms},   {"large_counts", large_counts},
        {"threads", threads}, {"cycle", cycle},   {"communicators", communicators},
        {"paused", paused},   {"stacks", stacks}, {"random", at_random},
        {"late", late},
    };
    int has_threads = argc > 1 && strcmp(argv[1], "threads") == 0;
    return run_case(argc, argv, cases, LENGTH(cases),
                    has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
}
