/* What an archive's ids and ticks mean in the trace. A node, state, metric or communicator is added
 * to it when it is first asked for. */
#ifndef JOBPROF_EXPORTS_FOREIGN_OTF2_MEANINGS_H
#define JOBPROF_EXPORTS_FOREIGN_OTF2_MEANINGS_H

#include "exports/foreign/otf2_catalog.h"

struct meanings {
    struct catalog catalog;
    struct intake *intake;
    uint32_t rank_count;
    uint32_t unknown_node; /* plus 1 */
    uint64_t undefined;    /* how often an event named a region or metric that is not defined */
};

/* MPI's ranks keep their numbers, and other processes come after them. */
void meanings_number_ranks(struct meanings *meanings);

/* By its place among the catalog's locations. */
struct intake_thread meaning_of_location(struct meanings *meanings, guint place);

uint32_t meaning_of_region(struct meanings *meanings, OTF2_RegionRef id);

/* Fills in the event's communicator, or leaves it NULL, and its peer. */
void meaning_of_peer(struct meanings *meanings, uint32_t own_rank, OTF2_CommRef id, uint32_t peer,
                     struct trace_event *event);

/* Fills in the event's metric, and scales its value. Returns false if it is not defined. */
bool meaning_of_metric(struct meanings *meanings, OTF2_MetricRef id, uint8_t place,
                       struct trace_event *event);

/* Returns false if it is out of range. */
bool meaning_of_ticks(const struct meanings *meanings, OTF2_TimeStamp ticks, int64_t *ns);

#endif
