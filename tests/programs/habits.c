/* habits HABIT AMOUNT: for 5 s, in the way that is named. With an AMOUNT of 0 each is healthy.
 * Work is sleep, which a busy machine does not distort.
 *
 *   late      the last AMOUNT ranks work 1.6 times as long
 *   manager   rank 0 only hands out work, in the same calls as those who do it
 *   unlike    the upper half work 1.6 times as long, and make other calls
 *   barriers, polls, crumbs, loads, writes    AMOUNT of those calls after each 10 ms of work */
#include <mpi.h>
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
}

static void work(const char *habit, int amount)
{
    int is_unlike = strcmp(habit, "unlike") == 0 && rank >= size / 2;
    int is_late = strcmp(habit, "late") == 0 && rank >= size - amount;
    if (strcmp(habit, "manager") != 0 || rank != 0)
        usleep(is_late || is_unlike                   ? 160000
               : amount && strcmp(habit, "late") != 0 ? 10000
                                                      : 100000);
    if (is_unlike)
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
    for (int is_over = 0; !is_over;) {
        work(argv[1], atoi(argv[2]));
        for (int i = atoi(argv[2]); i > 0; i--)
            indulge(argv[1], file);
        is_over = MPI_Wtime() > end;
        MPI_Allreduce(MPI_IN_PLACE, &is_over, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    }
    if (file != MPI_FILE_NULL)
        MPI_File_close(&file);
    return MPI_Finalize();
}
