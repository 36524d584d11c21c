/* Sends the entries in one folder of an outbox, and does with each what the server says. */
#ifndef JOBPROF_UPLOADER_BATCHES_H
#define JOBPROF_UPLOADER_BATCHES_H

#include "uploader/server.h"

struct progress {
    unsigned sent;
    unsigned deferred;
    unsigned refused;
    unsigned blamed_in_a_row; /* entries that got a 400, 413 or 500 of their own */
    bool follows_failures;    /* two or more in a row */
    bool was_answered;        /* with results, at least once */
    bool has_met_stranger;    /* a 400 that was not jobprof-server's */
    int64_t retry_after_s;
    char deferral[CAUSE_SIZE]; /* the last reason of each kind */
    char refusal[CAUSE_SIZE];
};

struct sender {
    const char *outbox;
    const struct server *server;
    int lock; /* it keeps other uploaders out */
    struct progress *progress;
};

/* It stops at the first failure, which leaves the remaining entries as they are. */
int batches_send(const struct sender *sender, const char *folder, const GPtrArray *names,
                 struct error *err);

#endif
