/* Records what a traced call has moved. Use these after the library has accepted the call, and
 * before trace_call. */
#ifndef JOBPROF_INJECTOR_MPI_TRACE_MESSAGES_H
#define JOBPROF_INJECTOR_MPI_TRACE_MESSAGES_H

#include "injector/mpi/requests.h"
#include "injector/mpi/rows.h"
#include "injector/mpi/trace.h"
#include "injector/mpi/trace_comms.h"

/* Which of its forms a function has been called in. */
struct form {
    uintptr_t request; /* 0 for the blocking one */
    bool is_persistent;
};

/* Two that are open at once have the same name only if a library gives them the same handle, or if
 * they lie gigabytes apart in just the wrong way. */
ALWAYS_INLINE uint32_t request_name(uintptr_t handle)
{
    return (uint32_t)(handle ^ (uint64_t)handle >> 32);
}

ALWAYS_INLINE void trace_add(const struct call *call, struct cell cell)
{
    if (call->counted_as != NO_FUNCTION)
        *ring_cell(call->thread) = cell;
}

/* Keeps what each start of a persistent request is to record. */
void trace_prepared(uintptr_t request, struct cell cell, uint64_t bytes_in, MPI_Comm comm);

/* With the handle that went into the start, and the one that came out. */
void trace_started(struct thread *thread, MPI_Request handle, MPI_Request request);

/* Before MPI_Request_free. */
void trace_freeing(const struct call *call, const MPI_Request *request);

ALWAYS_INLINE void trace_message(const struct call *call, struct form form, struct cell cell,
                                 MPI_Comm comm)
{
    if (cell.peer == MPI_PROC_NULL)
        return;
    cell.comm = trace_comm(call->thread, comm);
    cell.request = request_name(form.request);
    if (form.is_persistent)
        trace_prepared(form.request, cell, 0, comm);
    else
        trace_add(call, cell);
}

#define MESSAGE(of_kind, with_flags, to, with_tag, size)                                           \
    ((struct cell){.kind = (of_kind),                                                              \
                   .flags = (with_flags),                                                          \
                   .peer = (to),                                                                   \
                   .tag = (with_tag),                                                              \
                   .bytes = (size)})

#define SENT(peer, tag, bytes) MESSAGE(CELL_SEND, 0, peer, tag, bytes)
#define POSTED(flags, source, tag) MESSAGE(CELL_POST, flags, source, tag, 0)
#define RECEIVED(status)                                                                           \
    MESSAGE(CELL_RECEIVE, 0, (status)->MPI_SOURCE, (status)->MPI_TAG, status_bytes(status))

/* The receiving half of an MPI_Isendrecv, whose status some libraries leave unset. */
ALWAYS_INLINE void trace_exchange(const struct call *call, struct form form, int destination,
                                  int source, int tag, MPI_Comm comm)
{
    uint8_t flags = destination == MPI_PROC_NULL ? 0 : CELL_WITH_SEND;
    if (exchange_kind(source) == REQUEST_KNOWN && source >= 0 && tag >= 0)
        flags |= CELL_HAS_BYTES;
    trace_message(call, form, POSTED(flags, source, tag), comm);
}

/* A matched probe posts a receive, whose request is the message. */
ALWAYS_INLINE void trace_probed(const struct call *call, MPI_Message message, int source, int tag,
                                MPI_Comm comm)
{
    trace_message(call, (struct form){(uintptr_t)message, false}, POSTED(CELL_PROBED, source, tag),
                  comm);
}

ALWAYS_INLINE void trace_handover(const struct call *call, MPI_Message message, struct form form)
{
    if (message != MPI_MESSAGE_NO_PROC)
        trace_add(call, (struct cell){.kind = CELL_HANDOVER,
                                      .request = request_name((uintptr_t)message),
                                      .bytes = request_name(form.request)});
}

/* The status is read only for a receive that has got something. */
ALWAYS_INLINE void trace_ended(struct thread *thread, uintptr_t handle, enum request_end end,
                               const MPI_Status *status)
{
    if (!LIKELY(!(atomic_load_explicit(&process.unsteady, memory_order_relaxed) & PAUSED)))
        return;
    struct cell cell = {.kind = CELL_DONE, .flags = end == END_CANCELLED ? CELL_CANCELLED : 0};
    if (end == END_RECEIVED)
        cell = MESSAGE(CELL_DONE, CELL_HAS_BYTES, status->MPI_SOURCE, status->MPI_TAG,
                       status_bytes(status));
    cell.request = request_name(handle);
    *ring_cell(thread) = cell;
}

ALWAYS_INLINE void trace_matched_receive(const struct call *call, MPI_Message message,
                                         const MPI_Status *status)
{
    if (message != MPI_MESSAGE_NO_PROC)
        trace_ended(call->thread, (uintptr_t)message, END_RECEIVED, status);
}

struct traced_collective {
    enum function function;
    struct traffic traffic;
    int root;
    MPI_Comm comm;
    const struct exchange *exchange; /* may be NULL */
};

void trace_collective(const struct call *call, struct form form,
                      const struct traced_collective *collective);

/* For one-sided and file calls. */
void trace_transfer(const struct call *call, struct form form, struct traffic traffic, int target,
                    uint64_t comm);

#endif
