#ifndef JOBPROF_UPLOADER_HTTP_H
#define JOBPROF_UPLOADER_HTTP_H

#include "uploader/answer.h"
#include "uploader/server.h"

/* Compresses the entries, sends them and reads the reply. Root must not call it. */
void http_post(const struct server *server, const struct iovec *entries, unsigned count,
               struct answer *answer);

#endif
