#include <inttypes.h>
#include <stdio.h>

#include "common/text.h"
#include "server/auth.h"
#include "server/commands/command.h"
#include "server/ingest/identity.h"

static char *role_name;

static int make_token(const char *database, char **operands, struct error *err)
{
    enum role role = role_name ? role_parse(role_name) : ROLE_NONE;
    const char *name = g_strstrip(operands[0]);
    if (role == ROLE_NONE)
        refuse_usage("token needs --role upload, admin, proxy or mail");
    if (!is_key_text(name))
        refuse_usage("NAME must be 1 to %d bytes of UTF-8, with no \"/\" or control character",
                     MAX_IDENTITY_BYTES);
    g_autoptr(db_t) db = db_open(database, true, err);
    g_autofree char *secret = db ? token_create(db, role, name, err) : NULL;
    if (!secret)
        return -1;
    puts(secret);
    return 0;
}

static void print_time(int64_t time)
{
    g_autoptr(json_t) text = summary_time((uint64_t)time);
    printf("%-22s", time ? json_string_value(text) : "-");
}

static int list_tokens(const char *database, char **operands G_GNUC_UNUSED, struct error *err)
{
    g_autoptr(db_t) db = db_open(database, false, err);
    g_autoptr(GArray) tokens = db ? tokens_list(db, err) : NULL;
    if (!tokens)
        return -1;
    printf("%-6s%-8s%-22s%-22s%s\n", "ID", "ROLE", "CREATED", "REVOKED", "NAME");
    for (guint i = 0; i < tokens->len; i++) {
        const struct token *token = &g_array_index(tokens, struct token, i);
        g_autofree char *name = text_printable(token->name);
        printf("%-5" PRId64 " %-8s", token->id, role_names[token->role]);
        print_time(token->created);
        print_time(token->revoked);
        puts(name);
    }
    return 0;
}

static int revoke_token(const char *database, char **operands, struct error *err)
{
    gint64 id = 0;
    if (!g_ascii_string_to_signed(operands[0], 10, 1, G_MAXINT64, &id, NULL))
        refuse_usage("revoke needs a token's ID, as `jobprof-server tokens` lists it");
    g_autoptr(db_t) db = db_open(database, false, err);
    return db ? token_revoke(db, id, err) : -1;
}

const struct command token_command = {
    .name = "token",
    .arguments = "--role upload|admin|proxy NAME",
    .summary = "Print a new token. An upload token's NAME is its cluster.",
    .options =
        (const GOptionEntry[]){
            TEXT_OPTION("role", &role_name, "ROLE", "upload, admin, proxy or mail"), {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = make_token,
};

const struct command tokens_command = {
    .name = "tokens",
    .arguments = "",
    .summary = "List the tokens.",
    .run = list_tokens,
};

const struct command revoke_command = {
    .name = "revoke",
    .arguments = "ID",
    .summary = "End a token, and the sessions that it started.",
    .least_operands = 1,
    .most_operands = 1,
    .run = revoke_token,
};
