/* A report folder's summary.json as an entry. No envelope vouches for it, so its identity and its
 * allocation are its own word, and give way to any upload's. */
#ifndef JOBPROF_SERVER_INGEST_REPORT_H
#define JOBPROF_SERVER_INGEST_REPORT_H

#include "server/ingest/entry.h"

int report_add_entry(GPtrArray *entries, const char *summary_path, struct error *err);

#endif
