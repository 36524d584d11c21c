/* What each open request still owes the counts. Any thread may finish a request, and its bytes go
 * under the function that made it. */
#ifndef JOBPROF_INJECTOR_MPI_REQUESTS_H
#define JOBPROF_INJECTOR_MPI_REQUESTS_H

#include "injector/mpi/traffic.h"

enum request_kind {
    REQUEST_NONE,
    REQUEST_KNOWN,   /* counted when it starts, and taken back if it fails or is cancelled */
    REQUEST_RECEIVE, /* counted when it ends, from its status */
    REQUEST_READ,    /* likewise, up to the bytes asked for */
};

/* A copy of the table's entry for a request. */
struct pending {
    struct request_entry *entry; /* NULL if the table has none */
    uint64_t state;
    struct traffic traffic;
};

/* For a receive: no traffic yet, but the room that it has. */
ALWAYS_INLINE struct traffic room_for(MPI_Count count, MPI_Datatype type)
{
    return (struct traffic){.in = buffer_bytes(count, type), .peer = NO_PEER};
}

/* After a call that starts a request. The traffic of a receive is that of its send half, if any. */
void request_posted(const struct call *call, MPI_Request request, enum request_kind kind,
                    struct traffic traffic);

/* The kind of an MPI_Isendrecv. Notes a gap if the library will not say what arrived. */
enum request_kind exchange_kind(int source);

/* After a call that makes a persistent request. */
void request_prepared(enum function function, MPI_Request request, enum request_kind kind,
                      struct traffic traffic);

/* After a start, with the copy for the handle that went in, and the handle that came out. */
void request_started(const struct call *call, const struct pending *pending, MPI_Request request);

void request_cancelled(MPI_Request request);

/* Before MPI_Request_free. */
void request_freeing(struct thread *thread, const MPI_Request *request);

/* Once a request has ended, another thread may get its handle. So where threads run at once, take
 * the copies before the call that may end them. */
void requests_copy(int count, const MPI_Request *requests, struct pending *copies);

enum request_end {
    END_PLAIN,
    END_RECEIVED, /* its status says what */
    END_CANCELLED /* or failed */
};

/* The status is NULL if the request failed. */
enum request_end request_ended(struct thread *thread, const struct pending *pending,
                               const MPI_Status *status);
enum request_end request_handle_ended(struct thread *thread, MPI_Request request,
                                      const MPI_Status *status);

/* A split collective read is a request whose handle is the file. */
void split_read_begun(const struct call *call, MPI_File file, uint64_t asked_bytes);
void split_read_ended(const struct call *call, MPI_File file, const MPI_Status *status);

#endif
