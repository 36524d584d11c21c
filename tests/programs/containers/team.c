/* The first of two OpenMP threads waits for the second, which sleeps for 2 s. */
#include <omp.h>
#include <unistd.h>

int main(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        sleep(2);
    return 0;
}
