/* server/commands/ has the subcommands of jobprof-server. Each has a row in server/main.c. */
#ifndef JOBPROF_SERVER_COMMANDS_COMMAND_H
#define JOBPROF_SERVER_COMMANDS_COMMAND_H

#include "server/server.h"
#include "server/store/store.h"

#define DEFAULT_DATABASE "/var/lib/jobprof/site.db"

struct command {
    const char *name;
    const char *arguments;
    const char *summary;
    const GOptionEntry *options; /* may be NULL */
    int least_operands;
    int most_operands;
    /* The operands end with NULL. Returns -1 and the cause if it fails. */
    int (*run)(const char *database, char **operands, struct error *err);
};

extern const struct command serve_command;
extern const struct command token_command;
extern const struct command tokens_command;
extern const struct command revoke_command;
extern const struct command digest_command;
extern const struct command import_command;
extern const struct command reconcile_command;
extern const struct command prune_command;
extern const struct command forget_command;
extern const struct command backup_command;
extern const struct command merge_command;

/* An option with a value that is taken as it was typed, whatever the locale. */
#define TEXT_OPTION(name, variable, value, help)                                                   \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME, variable, help, value                                   \
    }

typedef struct db db_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(db_t, db_close)
typedef struct store store_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_t, store_close)

#endif
