/* Who is asking, from what a request carries. */
#ifndef JOBPROF_SERVER_AUTH_CALLER_H
#define JOBPROF_SERVER_AUTH_CALLER_H

#include "server/auth/tokens.h"

/* Each may be NULL. */
struct credentials {
    const char *authorization; /* the header */
    const char *session;       /* the cookie */
};

struct caller {
    struct token token; /* its role is ROLE_NONE if nothing valid was shown */
    bool has_session;
    const char *user; /* whose jobs alone a proxy's request may see */
};

/* A session counts only without a token or with a proxy's, which the proxy adds to all requests. */
int caller_identify(struct caller *caller, struct db *db, const struct credentials *credentials,
                    struct error *err);

#endif
