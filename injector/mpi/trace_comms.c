#include "injector/mpi/trace_comms.h"

#include "common/hash.h"
#include "injector/mpi/communicators.h"
#include "injector/mpi/lineage.h"
#include "injector/mpi/ring.h"

struct window {
    struct handle_node node;
    _Atomic uint64_t comm;
};

static struct handle_map windows;

uint64_t trace_other_comm(struct thread *thread, MPI_Comm comm)
{
    struct communicator *known = comm == MPI_COMM_NULL ? NULL : communicator_get(thread, comm);
    if (LIKELY(known && known->name_in_trace))
        return known->name_in_trace;
    uint64_t lineage = known ? lineage_of(comm) : NO_LINEAGE;
    if (!lineage)
        return CELL_NO_COMM;
    struct membership place = communicator_membership(comm, known);
    uint64_t name = hash_add(lineage, (uint64_t)place.leader);
    struct cell *cell = ring_cell(thread);
    *cell = (struct cell){.kind = CELL_MEMBER,
                          .peer = place.rank,
                          .tag = place.size,
                          .bytes = known->inter ? (uint64_t)place.first_group : 0,
                          .comm = name};
    if (ring_has_kept(thread, cell))
        known->name_in_trace = name;
    return name;
}

void trace_window_made(struct thread *thread, MPI_Win window, MPI_Comm comm)
{
    struct window *entry = handle_map_add(&windows, (uintptr_t)window, sizeof *entry);
    if (entry)
        entry->comm = trace_comm(thread, comm);
}

uint64_t trace_window(MPI_Win window)
{
    const struct window *entry = handle_map_find(&windows, (uintptr_t)window);
    return entry ? entry->comm : CELL_NO_COMM;
}
