/* A collective call is written for all of its ranks at once, when the last has entered it. */
#ifndef JOBPROF_EXPORTS_TRACES_SIMGRID_COLLECTIVES_H
#define JOBPROF_EXPORTS_TRACES_SIMGRID_COLLECTIVES_H

#include "exports/traces/keyed.h"
#include "exports/traces/operations.h"
#include "exports/traces/simgrid/script.h"

struct participant {
    uint32_t actor;
    uint32_t place;       /* in the communicator */
    uint64_t computed_ns; /* by its entry */
    uint64_t bytes;       /* of its own block; the same for all, if the operation has no counts */
    struct shares shares; /* of an all-to-all */
};

struct collective {
    struct key key;
    enum operation operation;
    uint32_t root; /* an index into those below */
    uint32_t size;
    struct participant *all; /* by rising actor */
};

/* As the messages of a usual algorithm. */
void collective_write_messages(const struct collective *call, struct script *script);

/* Calls that some ranks have entered. */
GHashTable *collectives_create(void);

/* For a whole collective of two ranks or more, and an operation other than none. */
void collectives_enter(GHashTable *calls, struct script *script, const struct trace *trace,
                       const struct trace_event *event, enum operation operation);

#endif
