/* Jobs into the database, and out of it again. */
#ifndef JOBPROF_SERVER_STORE_JOBS_H
#define JOBPROF_SERVER_STORE_JOBS_H

#include "server/ingest/entry.h"
#include "server/store/store.h"

/* Writes the pending entries in one durable transaction, and sets their outcomes. A job keeps the
 * fullest summary and the surest identity that it has been sent, in whichever order they came. */
int jobs_put(struct store *store, GPtrArray *entries, struct error *err);

/* Removes those that ended before that time, in short transactions. Returns how many. */
int64_t jobs_prune(struct store *store, int64_t before, struct error *err);

#endif
