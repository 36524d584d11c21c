#include "server/auth/caller.h"

#include <string.h>

#define SCHEME "Bearer "

int caller_identify(struct caller *caller, struct db *db, const struct credentials *credentials,
                    struct error *err)
{
    const char *header = credentials->authorization;
    *caller = (struct caller){0};
    if (header && g_ascii_strncasecmp(header, SCHEME, strlen(SCHEME)) == 0) {
        g_autofree char *secret = g_strstrip(g_strdup(header + strlen(SCHEME)));
        int found = token_find(db, secret, &caller->token, err);
        if (caller->token.role != ROLE_PROXY)
            return found;
    }
    if (!credentials->session)
        return 0;
    int found = session_find(db, credentials->session, &caller->token, err);
    caller->has_session = found > 0;
    return found;
}
