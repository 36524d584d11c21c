/* Prints the ns that a call takes, as "NAME NS": a barrier 20 frames deep, and a poll
 * through Fortran's bindings. Run in two modes, they give what the one adds to the other. */
#include <mpi.h>
#include <stdio.h>

#include "bench/bare.h"

#define BLOCKS 200
#define BLOCK_CALLS 1000

/* With main and the C library's frames. */
#define DEPTH 16

void mpi_iprobe_(MPI_Fint *source, MPI_Fint *tag, MPI_Fint *comm, MPI_Fint *flag, MPI_Fint *status,
                 MPI_Fint *error);

static volatile int results;

static void barrier(void)
{
    results += MPI_Barrier(MPI_COMM_SELF);
}

static void fortran_poll(void)
{
    MPI_Fint zero = 0;
    MPI_Fint flag = 0;
    MPI_Fint error = 0;
    MPI_Fint status[sizeof(MPI_Status)];
    mpi_iprobe_(&zero, &zero, &zero, &flag, status, &error);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is what is measured */
__attribute__((noinline)) static double time_at(int depth, void (*volatile make)(void))
{
    if (depth > 0)
        return time_at(depth - 1, make) + results;
    double times[BLOCKS];
    for (int block = 0; block < BLOCKS; block++) {
        double start = now_ns();
        for (int i = 0; i < BLOCK_CALLS; i++)
            make();
        times[block] = (now_ns() - start) / BLOCK_CALLS;
    }
    return median(times, BLOCKS);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    printf("stack %.2f\n", time_at(DEPTH, barrier));
    printf("fortran %.2f\n", time_at(DEPTH, fortran_poll));
    MPI_Finalize();
}
