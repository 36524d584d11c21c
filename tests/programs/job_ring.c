/* job_ring ROUNDS [ENDING]: each round, every rank sends 100 ints to the next and joins a barrier.
 *
 * Then the last rank may end badly: "kill", "crash", "abort", "exit", "stall" or "hang", while the
 * others wait in a barrier. With "late" it sleeps for a second before that barrier. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void end_as_told(const char *ending)
{
    /* Long enough for the others to have reached their barrier. */
    sleep(1);
    if (strcmp(ending, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(ending, "crash") == 0) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    if (strcmp(ending, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 3);
    if (strcmp(ending, "exit") == 0)
        exit(4);
    if (strcmp(ending, "stall") == 0) {
        fclose(fopen("hanging", "w"));
        pause();
    }
    if (strcmp(ending, "hang") == 0) {
        int nothing = 0;
        fclose(fopen("hanging", "w"));
        MPI_Recv(&nothing, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    int out[100] = {0};
    int in[100];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = atoi(argv[1]); round > 0; round--) {
        MPI_Sendrecv(out, 100, MPI_INT, (rank + 1) % size, 0, in, 100, MPI_INT,
                     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (argc > 2) {
        if (rank == size - 1)
            end_as_told(argv[2]);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
