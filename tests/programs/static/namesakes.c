/* Has functions and data by names that jobprof's own code uses, and another profiler's wrapper. Its
 * MPI starts in a constructor and ends in a destructor. */
#include <mpi.h>
#include <stdio.h>

int real = 1;
int wrappers = 2;
int linked_symbols = 3;
static int barriers;

int call_open(void)
{
    return real + wrappers + linked_symbols;
}

int jobprof_attach_1(void)
{
    return puts("this is the program's own function");
}

int MPI_Barrier(MPI_Comm comm)
{
    barriers++;
    return PMPI_Barrier(comm);
}

__attribute__((constructor)) static void start(void)
{
    MPI_Init(NULL, NULL);
}

__attribute__((destructor)) static void end(void)
{
    printf("the tool saw %d barriers, and the sum is %d\n", barriers, call_open());
    MPI_Finalize();
}
