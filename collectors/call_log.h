/* A rank's call log as sections of a part: ticks become nanoseconds of the node's clock. */
#ifndef JOBPROF_COLLECTORS_CALL_LOG_H
#define JOBPROF_COLLECTORS_CALL_LOG_H

#include "collectors/node_clocks.h"
#include "collectors/symbols/places.h"

/* After the rank's other sections. The places may be NULL. */
void write_call_log(const char *path, const struct record *record, const struct node_clocks *clocks,
                    const struct places *places, struct part_writer *writer);

#endif
