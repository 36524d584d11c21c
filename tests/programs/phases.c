/* phases [stall]: three phases of 2 s each. In the first all ranks sleep. In the second rank 0
 * sleeps while the others wait for it. In the third all hold 100 MiB, and each second send 10 MB
 * and write 20 MB. With "stall", all then wait for a message for ever. */
#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PHASE_SECONDS 2
#define ROUNDS 40
#define SENT_BYTES 500000
#define HELD_BYTES ((size_t)100 << 20)

static void sleep_until(double seconds)
{
    double left = seconds - MPI_Wtime();
    if (left > 0)
        usleep((useconds_t)(1e6 * left));
}

int main(int argc, char **argv)
{
    int rank = 0;
    int sink = open("/dev/null", O_WRONLY);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sleep(PHASE_SECONDS);
    if (rank == 0)
        sleep(PHASE_SECONDS);
    MPI_Barrier(MPI_COMM_WORLD);

    double start = MPI_Wtime();
    char *held = memset(malloc(HELD_BYTES), 1, HELD_BYTES);
    for (int round = 1; round <= ROUNDS; round++) {
        MPI_Sendrecv(held, SENT_BYTES, MPI_BYTE, 0, 0, held + SENT_BYTES, SENT_BYTES, MPI_BYTE, 0,
                     0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        if (write(sink, held, (size_t)2 * SENT_BYTES) < 0)
            abort();
        sleep_until(start + (double)PHASE_SECONDS * round / ROUNDS);
    }
    if (argc > 1) {
        close(creat("stalled", 0666));
        MPI_Recv(held, 1, MPI_BYTE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    free(held);
}
