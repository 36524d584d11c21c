/* cli/ is the jobprof command: its arguments, and what it prints. Each subcommand is a file,
 * with a row in main.c, and leaves the work to runner/ and the stages. */
#ifndef JOBPROF_CLI_COMMAND_H
#define JOBPROF_CLI_COMMAND_H

#include <getopt.h>

#include "common/common.h"
#include "runner/folder.h"

struct command {
    const char *name;
    const char *arguments;
    const char *summary;
    void (*print_options)(void);
    int (*run)(int argc, char **argv); /* returns the exit status */
};

extern const struct command check_command;
extern const struct command diff_command;
extern const struct command events_command;
extern const struct command export_command;
extern const struct command link_flags_command;
extern const struct command list_command;
extern const struct command report_command;
extern const struct command run_command;
extern const struct command top_command;

/* getopt_long, but it answers --help and a bad option itself, and exits. Give --help the value 'h',
 * and start `letters` with ":", after any "+". */
int next_option(const struct command *command, int argc, char **argv, const char *letters,
                const struct option *options);

struct config;

/* The site's settings, without a word about their mistakes. They are read once. */
const struct config *site_config(void);

/* Finds the folder of a JOB: a path or an id. */
int locate_named_job(const char *job, struct folder *folder, struct error *err);

/* Finds the folder of the one JOB that is left after the options. Exits if there is not just one.
 */
int locate_job(const struct command *command, int argc, char **argv, struct folder *folder,
               struct error *err);

_Noreturn void refuse_usage(const struct command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A line on stderr. */
void tell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints the error, and returns the status for it. */
int failure(const struct error *err);

#endif
