/* Who is asking, from the token or the sign-in session that a request carries. The database has
 * only their hashes. */
#ifndef JOBPROF_SERVER_AUTH_H
#define JOBPROF_SERVER_AUTH_H

#include "server/server.h"
#include "server/store/db.h"

#define SESSION_SECONDS (12 * 3600)

enum role {
    ROLE_NONE,
    ROLE_UPLOAD,
    ROLE_ADMIN,
    ROLE_PROXY,
    ROLE_MAIL,
    ROLES
};

extern const char *const role_names[ROLES];

struct token {
    int64_t id;
    enum role role;
    char name[MAX_IDENTITY_BYTES + 1];
    int64_t created;
    int64_t revoked; /* 0 while it is valid */
};

/* In any letter case; ROLE_NONE if it is none. */
enum role role_parse(const char *name);

/* A word that nobody can guess, for g_free. */
char *make_secret(struct error *err);

/* These two return the secret, for g_free. */
char *token_create(struct db *db, enum role role, const char *name, struct error *err);
char *session_create(struct db *db, const struct token *token, struct error *err);

/* These two return 1 and the token if the secret is valid, or 0. */
int token_find(struct db *db, const char *secret, struct token *token, struct error *err);

/* Of struct token, the revoked ones too. */
GArray *tokens_list(struct db *db, struct error *err);

/* Ends its sessions too. */
int token_revoke(struct db *db, int64_t id, struct error *err);
int session_end(struct db *db, const char *secret, struct error *err);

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
