/* habits HABIT AMOUNT: for 5 s, in the way that is named. With an AMOUNT of 0 each is healthy.
 * Work is sleep, which a busy machine does not distort.
 *
 *   late      the last AMOUNT ranks work 1.6 times as long
 *   manager   rank 0 only hands out work, in the same calls as those who do it
 *   serial    rank 0 works AMOUNT times as long, and makes other calls
 *   most      all but the first AMOUNT ranks work 1.6 times as long
 *   turns     the ranks take turns at working AMOUNT times as long
 *   spin      each rank has AMOUNT threads that spin
 *   unlike    the upper half work 1.6 times as long, and make other calls
 *   ring, mesh    AMOUNT all-to-alls, in which a rank sends to its two neighbours, or to all
 *   funnel, shuffle    likewise, with nearly all of the data for the last rank, or evenly spread
 *   barriers, polls, crumbs, loads, writes    AMOUNT of those calls after each 10 ms of work */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SECONDS 5
#define LOAD_BYTES (4 << 20)

static char buffer[2][LOAD_BYTES];
static int rank;
static int size;

static void exchange(int bytes)
{
    MPI_Sendrecv(buffer[0], bytes, MPI_BYTE, (rank + 1) % size, 0, buffer[1], bytes, MPI_BYTE,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void poll_in_vain(void)
{
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

#define MOST_RANKS 8

static int bytes_between(const char *habit, int source, int destination)
{
    int apart = abs(source - destination);
    if (strcmp(habit, "ring") == 0)
        return apart == 1 || apart == size - 1 ? 64 : 0;
    if (strcmp(habit, "funnel") == 0)
        return destination == size - 1 ? LOAD_BYTES / MOST_RANKS : 64;
    return strcmp(habit, "mesh") == 0 ? 64 : LOAD_BYTES / MOST_RANKS;
}

static void exchange_with_all(const char *habit)
{
    int sent[MOST_RANKS];
    int received[MOST_RANKS];
    int places[MOST_RANKS];
    for (int other = 0; other < size; other++) {
        sent[other] = bytes_between(habit, rank, other);
        received[other] = bytes_between(habit, other, rank);
        places[other] = other * (LOAD_BYTES / MOST_RANKS);
    }
    MPI_Alltoallv(buffer[0], sent, places, MPI_BYTE, buffer[1], received, places, MPI_BYTE,
                  MPI_COMM_WORLD);
}

static void indulge(const char *habit, MPI_File file)
{
    if (strcmp(habit, "barriers") == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    else if (strcmp(habit, "polls") == 0)
        poll_in_vain();
    else if (strcmp(habit, "crumbs") == 0)
        exchange(8);
    else if (strcmp(habit, "loads") == 0)
        exchange(LOAD_BYTES);
    else if (strcmp(habit, "writes") == 0)
        MPI_File_write_at(file, 0, buffer[0], LOAD_BYTES, MPI_BYTE, MPI_STATUS_IGNORE);
    else if (strstr("ring mesh funnel shuffle", habit))
        exchange_with_all(habit);
}

static void *spin(void *unused)
{
    for (volatile int forever = 1; forever;)
        continue;
    return unused;
}

static int work_ms(const char *habit, int amount, int round)
{
    if (strcmp(habit, "late") == 0)
        return rank >= size - amount ? 160 : 100;
    if (strcmp(habit, "most") == 0)
        return rank >= amount ? 160 : 100;
    if (strcmp(habit, "unlike") == 0)
        return rank >= size / 2 ? 160 : 100;
    if (strcmp(habit, "manager") == 0)
        return rank ? 100 : 0;
    if (strcmp(habit, "serial") == 0)
        return rank ? 40 : 40 * amount;
    if (strcmp(habit, "turns") == 0)
        return rank == round % size ? 20 * amount : 20;
    return amount ? 10 : 100;
}

static void work(const char *habit, int amount, int round)
{
    pthread_t thread;
    for (int i = 0; strcmp(habit, "spin") == 0 && round == 0 && i < amount; i++)
        pthread_create(&thread, NULL, spin, NULL);
    usleep(1000 * (useconds_t)work_ms(habit, amount, round));
    if ((strcmp(habit, "unlike") == 0 && rank >= size / 2) ||
        (strcmp(habit, "serial") == 0 && !rank))
        MPI_Alltoall(buffer[0], 1, MPI_BYTE, buffer[1], 1, MPI_BYTE, MPI_COMM_SELF);
}

int main(int argc, char **argv)
{
    MPI_File file = MPI_FILE_NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (strcmp(argv[1], "writes") == 0)
        MPI_File_open(MPI_COMM_SELF, "written", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                      &file);
    double end = MPI_Wtime() + SECONDS;
    for (int is_over = 0, round = 0; !is_over; round++) {
        work(argv[1], atoi(argv[2]), round);
        for (int i = atoi(argv[2]); i > 0; i--)
            indulge(argv[1], file);
        is_over = MPI_Wtime() > end;
        MPI_Allreduce(MPI_IN_PLACE, &is_over, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    }
    if (file != MPI_FILE_NULL)
        MPI_File_close(&file);
    return MPI_Finalize();
}
