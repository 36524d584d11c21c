/* The transaction that adds or removes a job notes its tally in the ledger. Settling moves those
 * into the cells, many at a time and each exactly once. So uploads do not queue for the cells that
 * all jobs share, and whoever settles before reading sees every job that has been acknowledged. */
#ifndef JOBPROF_SERVER_STORE_LEDGER_H
#define JOBPROF_SERVER_STORE_LEDGER_H

#include "server/store/store.h"

/* How many notes one transaction settles. */
#define LEDGER_BATCH 4000

/* Writes nothing if the ledger is empty. */
int ledger_settle(struct store *store, struct error *err);

#endif
