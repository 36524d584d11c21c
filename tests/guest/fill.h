/* Brings a process's memory that cannot be reclaimed up to a size. */
#ifndef JOBPROF_TESTS_GUEST_FILL_H
#define JOBPROF_TESTS_GUEST_FILL_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define KIB 1024L

static inline long anonymous_kib(void)
{
    char line[256];
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && kib < 0 && fgets(line, sizeof line, status))
        sscanf(line, "RssAnon: %ld", &kib);
    if (kib < 0)
        abort();
    fclose(status);
    return kib;
}

/* What the process has already counts, so that the size means the same with and without MPI. */
static inline void fill_to(long mib)
{
    size_t size = (size_t)(mib * KIB - anonymous_kib()) * KIB;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    for (size_t offset = 0; offset < size; offset += 4 * KIB)
        memory[offset] = 1;
}

#endif
