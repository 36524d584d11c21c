/* rests SECONDS: a rank that keeps taking memory and calling MPI, but leaves the CPUs to the other
 * ranks. */
#include <mpi.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const size_t bytes = (size_t)256 * 1024;
    MPI_Init(&argc, &argv);
    for (int second = atoi(argv[1]); second > 0; second--) {
        if (mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) ==
            MAP_FAILED)
            return EXIT_FAILURE;
        MPI_Barrier(MPI_COMM_SELF);
        sleep(1);
    }
    return MPI_Finalize();
}
