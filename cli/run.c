#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "cli/command.h"
#include "common/config.h"
#include "common/environment.h"
#include "common/install.h"
#include "common/modes.h"
#include "common/pattern.h"
#include "common/text.h"
#include "reports/text.h"
#include "runner/local.h"
#include "runner/options.h"
#include "runner/publish.h"

static void print_options(void)
{
    puts("  --profile-mpi=MODE[,MODE...]  what to record (default: summary)\n"
         "  --profile-mpi-dir=DIR         the report folder (default: jobprof-%j)\n"
         "  --profile-mpi-events=LIST     further events to count; see `jobprof events`\n"
         "  --profile-mpi-filter=LIST     the MPI functions whose calls are kept one by one\n"
         "  --profile-mpi-calls=FIRST-LAST  which of those calls, counted from 0\n"
         "  --perf-access                 leave the counters to the command's own tools\n\n"
         "The command keeps its streams and its exit status. The report goes to stderr.\n"
         "For example: jobprof run --profile-mpi=counts -- mpirun -n 4 ./solver\n");
    modes_print_help(stdout);
}

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

/* Outside Slurm the user's word is the last. */
static unsigned trace_limit(void)
{
    struct error err;
    unsigned mib = site_config()->trace_max_mib;
    if (trace_limit_read(getenv(TRACE_LIMIT_VARIABLE), &mib, &err) < 0)
        refuse_usage(&run_command, "%s", err.text);
    return mib;
}

static void read_arguments(struct local_run *run, int argc, char **argv)
{
    static const struct option options[] = {
        {"profile-mpi", required_argument, NULL, 'm'},
        {"profile-mpi-dir", required_argument, NULL, 'd'},
        {"profile-mpi-events", required_argument, NULL, 'e'},
        {"profile-mpi-filter", required_argument, NULL, 'f'},
        {"profile-mpi-calls", required_argument, NULL, 'c'},
        {"perf-access", no_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *modes = variable_or("SLURM_PROFILE_MPI", "summary");
    for (int option; (option = next_option(&run_command, argc, argv, "+:h", options)) != -1;) {
        if (option == 'm')
            modes = optarg;
        else if (option == 'e')
            run->events = optarg;
        else if (option == 'f')
            run->filter = optarg;
        else if (option == 'c')
            run->calls = optarg;
        else if (option == 'p')
            run->has_tools = true;
        else
            run->folder_pattern = optarg;
    }
    if (modes_help_wanted(modes)) {
        modes_print_help(stdout);
        exit(EXIT_SUCCESS);
    }
    struct error err;
    if (modes_parse(modes, &run->modes, &err) < 0)
        refuse_usage(&run_command, "--profile-mpi: %s", err.text);
    if (run->folder_pattern && pattern_check(run->folder_pattern, &err) < 0)
        refuse_usage(&run_command, "--profile-mpi-dir: %s", err.text);
    if (run->events && event_list_check(run->events, &err) < 0)
        refuse_usage(&run_command, "--profile-mpi-events: %s", err.text);
    if (narrowing_check(run->filter, run->calls, &err) < 0)
        refuse_usage(&run_command, "%s", err.text);
    const char *remark = narrowing_remark(run->filter, run->calls, run->modes);
    if (remark)
        notify_stderr(remark);
    if (run->modes & MODE_TRACE)
        run->trace_max_mib = trace_limit();
    if (optind == argc)
        refuse_usage(&run_command, "run needs a command");
    run->argv = argv + optind;
}

static void print_report(const struct folder *folder)
{
    struct error err;
    g_autoptr(json_t) summary = current_summary(folder, &err);
    if (!summary) {
        notify_stderr(err.text);
        return;
    }
    g_autofree char *text = text_report(summary);
    g_autofree char *path = text_printable(folder->path);
    fprintf(stderr, "\n%s\nThe report is in %s\n", text, path);
}

/* So that our caller sees what it would have seen of the command, but no core of ours. */
static int end_like(int wait_status)
{
    if (WIFEXITED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    raise(number);
    return 128 + number;
}

static int run(int argc, char **argv)
{
    char library_dir[PATH_MAX];
    install_locate("/proc/self/exe", BINDIR, PKGLIBDIR, library_dir);
    char resolver[PATH_MAX];
    install_locate("/proc/self/exe", BINDIR, PKGLIBEXECDIR "/jobprof-events", resolver);
    struct local_run local = {.library_dir = library_dir, .resolver = resolver};
    read_arguments(&local, argc, argv);
    local.spares_containers = !site_config()->containers;
    run_locally(&local, notify_stderr);
    if (local.has_report)
        print_report(&local.folder);
    return end_like(local.wait_status);
}

const struct command run_command = {
    .name = "run",
    .arguments = "[OPTION...] -- COMMAND...",
    .summary = "Profile a command on this machine, without Slurm.",
    .print_options = print_options,
    .run = run,
};
