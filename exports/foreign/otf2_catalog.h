/* An archive's global definitions. They may come in any order, and their ids may be any numbers. */
#ifndef JOBPROF_EXPORTS_FOREIGN_OTF2_CATALOG_H
#define JOBPROF_EXPORTS_FOREIGN_OTF2_CATALOG_H

#include "exports/foreign/intake.h"
#include "exports/otf2/library.h"

/* An id's kind of definition. */
enum sort {
    SORT_STRING,
    SORT_NODE,
    SORT_PROCESS,
    SORT_LOCATION,
    SORT_REGION,
    SORT_GROUP,
    SORT_COMM,
    SORT_METRIC,
    SORT_MEMBER,
    SORT_COUNT
};

/* What a sort does not use is 0. */
struct definition {
    uint64_t id;
    OTF2_StringRef name;
    OTF2_StringRef detail; /* a node's class, or a metric member's unit */
    char *text;            /* of a string */
    uint32_t parent;       /* a node's or a process's node, a location's process, a communicator's
                              group, or a metric instance's class */
    uint32_t other;        /* the process that made an accelerator's context, or an
                              intercommunicator's second group */
    GArray *members;       /* uint64_t; of a group that has a list, or a metric class */
    uint64_t events;       /* of a location; EZTrace's is too low */
    double scale;          /* of a metric member */
    bool is_mpi;           /* of a region */
    bool has_world_peers;  /* of a group: events name its members by their ranks in the world */
    uint32_t made;         /* its index in the trace, or its rank's number, plus 1 */
};

struct catalog {
    GHashTable *definitions[SORT_COUNT];
    GPtrArray *locations; /* in the archive's order */
    GArray *world;        /* uint64_t: the location of each MPI rank; may be NULL */
    uint64_t ticks_per_second;
    uint64_t first_tick;
};

void catalog_init(struct catalog *catalog);
void catalog_release(struct catalog *catalog);

/* Returns false if the library fails, or finds no end within that many. */
bool catalog_read(struct catalog *catalog, OTF2_Reader *reader, uint64_t most_definitions);

/* Returns NULL if it is not defined. */
struct definition *catalog_find(const struct catalog *catalog, enum sort sort, uint64_t id);

/* Empty if it is not defined. */
const char *catalog_text(const struct catalog *catalog, OTF2_StringRef id);

#endif
