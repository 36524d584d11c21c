#include <stdlib.h>

#include "cli/command.h"

static const struct command *const commands[] = {
    &run_command,    &list_command,   &report_command,     &top_command,  &diff_command,
    &export_command, &events_command, &link_flags_command, &check_command};

#define COMMAND_COUNT (sizeof commands / sizeof(void *))

static void print_help(FILE *stream)
{
    fputs("Usage: jobprof COMMAND [OPTION...]\n"
          "Shows where a job's time went. Under Slurm, add --profile-mpi=summary to srun,\n"
          "sbatch or salloc.\n\n",
          stream);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(stream, "  jobprof %s %s\n      %s\n", commands[i]->name, commands[i]->arguments,
                commands[i]->summary);
    fputs("  jobprof --version\n\n"
          "JOB is a report folder, or the id of one of your jobs, like 123 or 123_4.\n"
          "`jobprof COMMAND --help` and `man jobprof` say more.\n",
          stream);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
        puts(PACKAGE_STRING);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(argv[1], commands[i]->name) == 0)
            return commands[i]->run(argc - 1, argv + 1);
    }
    refuse_usage(NULL, "unknown %s \"%s\"", argv[1][0] == '-' ? "option" : "command", argv[1]);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        struct error err;
        fail(&err, "cannot write the output: %m");
        return failure(&err);
    }
    return status;
}
