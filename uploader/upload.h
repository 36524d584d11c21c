/* One try to empty one node's outbox. */
#ifndef JOBPROF_UPLOADER_UPLOAD_H
#define JOBPROF_UPLOADER_UPLOAD_H

#include "uploader/batches.h"

struct upload_options {
    bool when_due; /* keep to the backoff, and leave the work to an uploader that waits already */
    bool retries_refused;
};

struct upload {
    enum {
        UPLOAD_TRIED,
        UPLOAD_NOT_DUE,
        UPLOAD_LEFT_TO_ANOTHER
    } kind;
    struct progress progress;
    int64_t next_unix_s; /* before which a run with when_due does not try; may be 0 */
};

/* Several may run at once. The caller has made sure that only root can change the outbox. It fills
 * in the upload also if it fails. An entry that is deferred or refused is no failure. */
int upload_outbox(const char *outbox, const struct config *config,
                  const struct upload_options *options, struct upload *upload, struct error *err);

#endif
