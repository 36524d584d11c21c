/* Communicators in a trace. Each rank records only its own place in one, so that this costs the
 * same in any world; the reader puts the lists together. */
#ifndef JOBPROF_INJECTOR_MPI_TRACE_COMMS_H
#define JOBPROF_INJECTOR_MPI_TRACE_COMMS_H

#include "injector/mpi/thread.h"

/* Returns its name, or CELL_NO_COMM if it has no lineage. The first time, records the place. */
uint64_t trace_other_comm(struct thread *thread, MPI_Comm comm);

ALWAYS_INLINE uint64_t trace_comm(struct thread *thread, MPI_Comm comm)
{
    return LIKELY(comm == MPI_COMM_WORLD) ? CELL_WORLD : trace_other_comm(thread, comm);
}

void trace_window_made(struct thread *thread, MPI_Win window, MPI_Comm comm);

/* The name of the communicator that it was made on. */
uint64_t trace_window(MPI_Win window);

#endif
