#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "server/commands/command.h"

static const struct command *const commands[] = {
    &serve_command,  &token_command,  &tokens_command,    &revoke_command,
    &digest_command, &import_command, &reconcile_command, &prune_command,
    &forget_command, &backup_command, &merge_command,
};

static char *database;
static gboolean wants_version;

static const GOptionEntry common_options[] = {
    TEXT_OPTION("db", &database, "PATH|URL",
                "An SQLite file or a postgresql:// URL (default: " DEFAULT_DATABASE ")"),
    {"version", 'V', 0, G_OPTION_ARG_NONE, &wants_version, "Show the version", NULL},
    {0},
};

static void parse_options(GOptionContext *context, int *argc, char ***argv)
{
    g_autoptr(GError) problem = NULL;
    g_option_context_add_main_entries(context, common_options, NULL);
    if (!g_option_context_parse(context, argc, argv, &problem))
        refuse_usage("%s", problem->message);
    if (wants_version) {
        puts(PACKAGE_STRING);
        exit(EXIT_SUCCESS);
    }
}

static const struct command *choose_command(int *argc, char ***argv)
{
    g_autoptr(GString) summary =
        g_string_new("Keeps a site's job profiles, and serves its API and dashboard.\n");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        g_string_append_printf(summary, "\n  %s%s%s\n      %s", commands[i]->name,
                               *commands[i]->arguments ? " " : "", commands[i]->arguments,
                               commands[i]->summary);
    g_autoptr(GOptionContext) context = g_option_context_new("COMMAND");
    g_option_context_set_summary(context, summary->str);
    g_option_context_set_description(
        context, "`jobprof-server COMMAND --help` and `man jobprof-server` say more.");
    g_option_context_set_strict_posix(context, TRUE);
    parse_options(context, argc, argv);
    if (*argc < 2)
        refuse_usage("a command is needed");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (strcmp((*argv)[1], commands[i]->name) == 0)
            return commands[i];
    }
    refuse_usage("unknown command \"%s\"", (*argv)[1]);
}

static char **read_operands(const struct command *command, int argc, char **argv)
{
    g_autofree char *usage = g_strjoin(" ", command->name, command->arguments, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(usage);
    g_option_context_set_summary(context, command->summary);
    if (command->options)
        g_option_context_add_main_entries(context, command->options, NULL);
    parse_options(context, &argc, &argv);
    argv[argc] = NULL;
    char **operands = argv + 1 + (argc > 1 && strcmp(argv[1], "--") == 0);
    int count = (int)g_strv_length(operands);
    if (count < command->least_operands || count > command->most_operands)
        refuse_usage("usage: jobprof-server %s", usage);
    return operands;
}

int main(int argc, char **argv)
{
    struct error err;
    /* The database and its backups have every user's jobs. */
    umask(S_IRWXG | S_IRWXO);
    setlocale(LC_CTYPE, "");
    g_set_prgname("jobprof-server");
    const struct command *command = choose_command(&argc, &argv);
    char **operands = read_operands(command, argc - 1, argv + 1);
    int result = command->run(database ? database : DEFAULT_DATABASE, operands, &err);
    if (result >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        result = fail(&err, "cannot write the output: %m");
    if (result < 0)
        log_line("%s", err.text);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
