#ifndef JOBPROF_SERVER_HTTP_JOB_CSV_H
#define JOBPROF_SERVER_HTTP_JOB_CSV_H

#include "server/http/request.h"
#include "server/store/search.h"

/* Sends the jobs up to the search's limit, a page at a time as the client takes them. */
void reply_jobs_as_csv(struct request *request, const struct search *search);

#endif
