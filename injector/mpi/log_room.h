/* How much the call logs of a step's ranks on one node may take together. */
#ifndef JOBPROF_INJECTOR_MPI_LOG_ROOM_H
#define JOBPROF_INJECTOR_MPI_LOG_ROOM_H

#include "formats/record.h"

/* Call once, before the program may change its environment. */
void log_room_begin(void);

/* Claims room for a segment, or says why there is none. One thread at a time. */
enum log_stop log_room_take(const char *spool, size_t bytes, uint64_t file_size_limit);

#endif
