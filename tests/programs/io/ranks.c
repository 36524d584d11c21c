/* ranks one|all: 96 MiB go to a file, from the last rank or from all through MPI-IO. "one" goes on
 * until writing has taken most of its time, however slowly MPI has started. */
#include <fcntl.h>
#include <mpi.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PIECE_BYTES (1 << 20)
#define PIECES 96

static char piece[PIECE_BYTES];

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void write_alone(double until)
{
    int file = creat("out", 0600);
    for (int i = 0; i < PIECES || seconds() < until; i++) {
        if (pwrite(file, piece, PIECE_BYTES, 0) != PIECE_BYTES)
            MPI_Abort(MPI_COMM_WORLD, 1);
    }
    close(file);
}

static void write_together(int rank, int ranks)
{
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "out", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    for (int i = 0; i < PIECES / ranks; i++)
        MPI_File_write_at(file, (MPI_Offset)rank * PIECE_BYTES, piece, PIECE_BYTES, MPI_BYTE,
                          MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    int rank = 0;
    int ranks = 0;
    double start = seconds();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc < 2 || strcmp(argv[1], "one") != 0)
        write_together(rank, ranks);
    else if (rank == ranks - 1)
        write_alone(seconds() + 1 + 2 * (seconds() - start));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
