/* A C++ library that calls MPI, and with -DPROGRAM the program that uses it. */
void relax();

#ifdef PROGRAM
int main()
{
    relax();
}
#else
#define OMPI_SKIP_MPICXX
#include <mpi.h>

static volatile int failures;

namespace grid
{
template <typename Value> struct Halo {
    __attribute__((noinline)) void swap(Value *value)
    {
        failures += MPI_Bcast(value, sizeof *value, MPI_BYTE, 0, MPI_COMM_WORLD); /* site: swap */
    }
};
} // namespace grid

void relax()
{
    double value = 0;
    MPI_Init(nullptr, nullptr);
    grid::Halo<double>().swap(&value);
    MPI_Finalize();
}
#endif
