/* The site's server: one request, and what came of it. */
#ifndef JOBPROF_UPLOADER_SERVER_H
#define JOBPROF_UPLOADER_SERVER_H

#include <jansson.h>

#include "uploader/uploader.h"

struct server {
    char *url; /* of the route */
    char *token;
    int authorities; /* a copy of ca_file, or -1 for the system's */
    unsigned timeout_s;
    int64_t settings_hash;
};

/* Reads the files that the settings name. It does not touch the network. Close it also after a
 * failure. */
int server_open(struct server *server, const struct config *config, struct error *err);
void server_close(struct server *server);

/* For one entry. */
struct result {
    enum result_status {
        RESULT_DEFERRED,
        RESULT_STORED,
        RESULT_REFUSED
    } status;
    char reason[CAUSE_SIZE / 2];
};

struct answer {
    enum {
        ANSWER_FAILURE,
        ANSWER_RESULTS,
        ANSWER_BAD_REQUEST, /* these three may be the fault of one entry */
        ANSWER_TOO_LARGE,
        ANSWER_SERVER_ERROR,
    } kind;
    bool names_error; /* as jobprof's server does, and a proxy or a stranger does not */
    int64_t retry_after_s;
    char cause[CAUSE_SIZE];
};

/* With ANSWER_RESULTS it has filled in a result for each entry. No text is printable yet. */
struct answer server_post(const struct server *server, const struct iovec *entries,
                          struct result *results, unsigned count);

/* Asks for the object at that path below the route. A failure is final if asking again is of no
 * use. */
json_t *server_get(const struct server *server, const char *path, bool *is_final,
                   struct error *err);

#endif
