/* The sends, receives and waits of links.
 *
 * Replay has one communicator, and knows a request by its sender, receiver and tag. So a message
 * keeps its tag only if no other one that is under way between the two has it. */
#ifndef JOBPROF_EXPORTS_TRACES_SIMGRID_MESSAGES_H
#define JOBPROF_EXPORTS_TRACES_SIMGRID_MESSAGES_H

#include "exports/traces/simgrid/script.h"

/* No link gets it. */
#define COLLECTIVE_TAG 2000000000

struct messages;

struct messages *messages_create(const struct trace *trace, struct script *script);

/* Takes each event. */
void messages_follow(struct messages *messages, const struct trace_event *event);

/* Waits for the sends that never ended, and frees them. */
void messages_end(struct messages *messages);

#endif
