/* A request, and the ways to answer it. A handler calls one reply function. */
#ifndef JOBPROF_SERVER_HTTP_REQUEST_H
#define JOBPROF_SERVER_HTTP_REQUEST_H

#include <microhttpd.h>

#include "formats/summary.h"
#include "server/auth/caller.h"
#include "server/http/server.h"

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result mhd_result;
#else
typedef int mhd_result;
#endif

/* The library has renamed this one twice. */
#define HTTP_TOO_LARGE 413

#define SESSION_COOKIE "jobprof_session"
#define MAX_PATH_PARTS 2

/* Sums of doubles carry noise past this many digits, and what was written with fewer is kept. */
#define REPLY_DIGITS 15

struct request {
    const struct site *site;
    struct MHD_Connection *connection;
    const struct route *route;
    char *path_parts[MAX_PATH_PARTS]; /* what stood in the route's {braces} */
    GHashTable *parameters;           /* see parameters.h */
    struct caller caller;
    GByteArray *body;
    size_t bytes_received;
    gint64 started_us;
    unsigned status; /* 0 until there is a reply */
    struct MHD_Response *response;
};

/* NULL if there is none. */
const char *request_header(const struct request *request, const char *name);

void reply(struct request *request, unsigned status, const char *type,
           struct MHD_Response *response);
void reply_text(struct request *request, const char *type, const char *text, size_t size);
void reply_add_header(struct request *request, const char *name, const char *value);

/* Takes over the value. If that is NULL, replies as reply_unavailable does. */
void reply_json(struct request *request, json_t *value, const struct error *err);

/* These two return -1. The second is for a fault of the database, and tells only the log why. */
int reply_error(struct request *request, unsigned status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
int reply_unavailable(struct request *request, const struct error *err);

#endif
