#include "server/auth.h"

#include <inttypes.h>
#include <sys/random.h>
#include <time.h>

#define SECRET_BYTES 32

#define SCHEME "Bearer "

const char *const role_names[ROLES] = {"none", "upload", "admin", "proxy", "mail"};

enum role role_parse(const char *name)
{
    enum role role = ROLES - 1;
    while (role != ROLE_NONE && g_ascii_strcasecmp(name, role_names[role]) != 0)
        role--;
    return role;
}

char *make_secret(struct error *err)
{
    unsigned char bytes[SECRET_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes) {
        fail(err, "cannot get random bytes: %m");
        return NULL;
    }
    GString *secret = g_string_new("jobprof_");
    for (size_t i = 0; i < sizeof bytes; i++)
        g_string_append_printf(secret, "%02x", bytes[i]);
    return g_string_free(secret, FALSE);
}

/* A secret is too long to guess, so a slow or salted hash would add nothing. */
static char *hash_of(const char *secret)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret, -1);
}

char *token_create(struct db *db, enum role role, const char *name, struct error *err)
{
    g_autofree char *secret = make_secret(err);
    if (!secret)
        return NULL;
    g_autofree char *hash = hash_of(secret);
    const struct db_value *row =
        DB_VALUES(db_text(hash), db_text(role_names[role]), db_text(name), db_integer(time(NULL)));
    return db_run(db, "add_token", row, err) < 0 ? NULL : g_steal_pointer(&secret);
}

char *session_create(struct db *db, const struct token *token, struct error *err)
{
    g_autofree char *secret = make_secret(err);
    if (!secret || session_end(db, secret, err) < 0)
        return NULL;
    g_autofree char *hash = hash_of(secret);
    const struct db_value *row = DB_VALUES(db_text(hash), db_integer(token->id),
                                           db_integer(time(NULL) + (time_t)SESSION_SECONDS));
    return db_run(db, "add_session", row, err) < 0 ? NULL : g_steal_pointer(&secret);
}

static void read_token(void *context, const struct db_value *columns)
{
    struct token *token = context;
    *token = (struct token){.id = columns[0].integer,
                            .role = role_parse(columns[1].text),
                            .created = columns[3].integer,
                            .revoked = columns[4].integer};
    g_strlcpy(token->name, columns[2].text, sizeof token->name);
}

int token_find(struct db *db, const char *secret, struct token *token, struct error *err)
{
    g_autofree char *hash = hash_of(secret);
    return db_read(db, "find_token", DB_VALUES(db_text(hash)), read_token, token, err);
}

static int session_find(struct db *db, const char *secret, struct token *token, struct error *err)
{
    g_autofree char *hash = hash_of(secret);
    return db_read(db, "find_session", DB_VALUES(db_text(hash), db_integer(time(NULL))), read_token,
                   token, err);
}

static void append_token(void *tokens, const struct db_value *columns)
{
    struct token token;
    read_token(&token, columns);
    g_array_append_val(tokens, token);
}

GArray *tokens_list(struct db *db, struct error *err)
{
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    if (db_read(db, "read_tokens", DB_NO_VALUES, append_token, tokens, err) < 0)
        return NULL;
    return g_steal_pointer(&tokens);
}

int token_revoke(struct db *db, int64_t id, struct error *err)
{
    int found = db_run(db, "has_token", DB_VALUES(db_integer(id)), err);
    if (found <= 0)
        return found < 0 ? -1 : fail(err, "there is no token with the id %" PRId64, id);
    return db_run(db, "revoke_token", DB_VALUES(db_integer(id), db_integer(time(NULL))), err);
}

/* Takes those that have expired with it. */
int session_end(struct db *db, const char *secret, struct error *err)
{
    g_autofree char *hash = hash_of(secret);
    return db_run(db, "remove_sessions", DB_VALUES(db_text(hash), db_integer(time(NULL))), err);
}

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
