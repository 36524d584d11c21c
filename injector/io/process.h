/* This process's place in the step's table.
 *
 * Nothing that a wrapper reaches takes a lock, allocates or is a point of cancellation, so a signal
 * handler may call one at any time. System calls are made with syscall(), past all wrappers. */
#ifndef JOBPROF_INJECTOR_IO_PROCESS_H
#define JOBPROF_INJECTOR_IO_PROCESS_H

#include "formats/io.h"

struct io_process {
    struct io_table *table; /* NULL if nothing is counted */
    uint32_t tick_source;
    uint32_t rank_place; /* as in a lane */
    long pid;
    size_t spool_length;
    char spool[IO_PATH_SIZE];
};

extern __attribute__((visibility("hidden"))) struct io_process process;

static inline bool is_counting(void)
{
    return __atomic_load_n(&process.table, __ATOMIC_ACQUIRE) != NULL;
}

static inline uint64_t io_now(void)
{
    return clock_ticks(process.tick_source);
}

/* True in a child of vfork, which has its own descriptors and its parent's memory. */
bool is_in_borrowed_memory(void);

#endif
