/* What /metrics counts of this process's work. */
#ifndef JOBPROF_SERVER_HTTP_METRICS_H
#define JOBPROF_SERVER_HTTP_METRICS_H

#include "server/http/request.h"
#include "server/ingest/entry.h"

void metrics_count_request(const struct request *request);
void metrics_count_entry(enum outcome outcome);

#endif
