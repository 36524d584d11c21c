/* The finisher's side of the outbox. */
#ifndef JOBPROF_SPANK_CONTROLLER_QUEUE_H
#define JOBPROF_SPANK_CONTROLLER_QUEUE_H

#include "formats/envelope.h"
#include "formats/request.h"
#include "runner/root/spool.h"

/* Adds an entry, unless that would take the outbox past max_mib; 0 is no limit. */
int queue_entry(const char *outbox, unsigned max_mib, const struct envelope *envelope,
                char *summary, struct error *err);

/* Runs the uploader on this node's outbox, and logs what it complains of. */
void queue_send(const struct job_ending *ending, const struct epilog_facts *epilog);

#endif
