/* What came of one request, in a fixed size: all that root learns from the network. */
#ifndef JOBPROF_UPLOADER_ANSWER_H
#define JOBPROF_UPLOADER_ANSWER_H

#include <stdint.h>

#include "formats/outbox.h"

#define BATCH_MAX_ENTRIES 500
#define RESULT_REASON_SIZE 512

enum verdict {
    VERDICT_DEFERRED,
    VERDICT_STORED,
    VERDICT_REFUSED
};

struct answer {
    enum {
        ANSWER_FAILURE,
        ANSWER_RESULTS,
        ANSWER_BAD_REQUEST, /* these three may be the fault of one entry */
        ANSWER_TOO_LARGE,
        ANSWER_SERVER_ERROR,
    } kind;
    uint32_t names_error; /* as jobprof's server does, and a proxy or a stranger does not */
    int64_t retry_after_s;
    char cause[CAUSE_SIZE];
    struct result {
        enum verdict verdict;
        char reason[RESULT_REASON_SIZE];
    } results[BATCH_MAX_ENTRIES];
};

/* A header that is absent is empty. */
struct reply {
    long status;
    GString *body;
    char retry_after[64];
    char date[64];
    char location[256];
};

/* Fills in an answer that is all zero, for a request with this many entries. */
void answer_from_reply(struct answer *answer, const struct reply *reply, const char *url,
                       unsigned entries);

#endif
