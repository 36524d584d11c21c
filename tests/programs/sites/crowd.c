/* More call sites and stacks than a rank keeps apart: 2,000 sites of MPI_Iprobe, each called twice,
 * and 1,024 stacks of one MPI_Barrier. */
#include <mpi.h>
#include <stddef.h>

static int flag;

#define TEN(calls) calls calls calls calls calls calls calls calls calls calls
#define PROBE MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);

/* NOLINTNEXTLINE(misc-no-recursion): each path is a stack of its own */
static void descend(int depth)
{
    if (depth == 0) {
        MPI_Barrier(MPI_COMM_SELF);
        return;
    }
    descend(depth - 1);
    descend(depth - 1);
}

/* NOLINTNEXTLINE(readability-function-size): that is its purpose */
static void probe(void)
{
    TEN(TEN(TEN(PROBE PROBE)))
}

int main(void)
{
    MPI_Init(NULL, NULL);
    descend(10);
    probe();
    probe();
    MPI_Finalize();
}
