#include "spank/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/call_range.h"
#include "common/filter.h"
#include "common/modes.h"
#include "common/pattern.h"
#include "common/settings.h"
#include "runner/prepare.h"
#include "spank/policy.h"

enum {
    MODES,
    FOLDER,
    EVENTS,
    FILTER,
    CALLS,
    ACCESS,
    OPTION_COUNT
};

static const struct names {
    const char *variable;
    const char *sbatch_variable;
    const char *inherited; /* how Slurm hands an allocation's flag to the sruns within it */
} names[OPTION_COUNT] = {
    [MODES] = {"SLURM_PROFILE_MPI", "SBATCH_PROFILE_MPI",
               "SLURM_SPANK__SLURM_SPANK_OPTION_jobprof_profile_mpi"},
    [FOLDER] = {"SLURM_PROFILE_MPI_DIR", "SBATCH_PROFILE_MPI_DIR",
                "SLURM_SPANK__SLURM_SPANK_OPTION_jobprof_profile_mpi_dir"},
    [EVENTS] = {"SLURM_PROFILE_MPI_EVENTS", "SBATCH_PROFILE_MPI_EVENTS",
                "SLURM_SPANK__SLURM_SPANK_OPTION_jobprof_profile_mpi_events"},
    [FILTER] = {"SLURM_PROFILE_MPI_FILTER", "SBATCH_PROFILE_MPI_FILTER",
                "SLURM_SPANK__SLURM_SPANK_OPTION_jobprof_profile_mpi_filter"},
    [CALLS] = {"SLURM_PROFILE_MPI_CALLS", "SBATCH_PROFILE_MPI_CALLS",
               "SLURM_SPANK__SLURM_SPANK_OPTION_jobprof_profile_mpi_calls"},
    [ACCESS] = {"SLURM_PERF_ACCESS", "SBATCH_PERF_ACCESS",
                "SLURM_SPANK__SLURM_SPANK_OPTION_jobprof_perf_access"},
};

static char *flags[OPTION_COUNT];
static bool typed[OPTION_COUNT]; /* the flag is not just inherited */

/* Slurm 24.11 refuses a missing command before it calls any later hook. */
static void answer_if_help_wanted(const char *modes)
{
    if (modes && modes_help_wanted(modes)) {
        modes_print_help(stdout);
        exit(EXIT_SUCCESS);
    }
}

static int take_flag(int option, const char *value, int remote)
{
    const char *inherited = getenv(names[option].inherited);
    value = option == ACCESS ? "yes" : value ? value : "";
    if (option == MODES && !remote)
        answer_if_help_wanted(value);
    /* Slurm gives us the inherited value first, and then what was typed. */
    typed[option] =
        flags[option] || !inherited || (option != ACCESS && strcmp(inherited, value) != 0);
    free(flags[option]);
    flags[option] = strdup(value);
    return 0;
}

void options_register(spank_t spank)
{
    /* The argument is required: were it optional, `--profile-mpi counts` would run `counts`. */
    static struct spank_option options[OPTION_COUNT] = {
        {"profile-mpi", "MODE", "Profile the job with jobprof. \"list\" shows the modes.", 1, MODES,
         take_flag},
        {"profile-mpi-dir", "DIR",
         "The folder for jobprof's report. It may have %j, %A, %a, %x and %u in it.", 1, FOLDER,
         take_flag},
        {"profile-mpi-events", "LIST",
         "Further events for jobprof to count. `jobprof events` lists them.", 1, EVENTS, take_flag},
        {"profile-mpi-filter", "LIST",
         "The MPI functions or groups whose calls jobprof keeps one by one. -NAME leaves one out.",
         1, FILTER, take_flag},
        {"profile-mpi-calls", "FIRST-LAST",
         "Which calls of each collective jobprof keeps, counted from 0.", 1, CALLS, take_flag},
        {"perf-access", NULL, "Let the job's own tools, such as perf, use the counters.", 0, ACCESS,
         take_flag},
    };
    for (int option = 0; option < OPTION_COUNT; option++)
        spank_option_register(spank, &options[option]);
}

static const char *unless_empty(const char *value)
{
    return value && *value ? value : NULL;
}

/* Puts in *source what to call the place that the value came from. */
static const char *settle(int option, const char *flag_name, const char **source)
{
    const char *variables[] = {names[option].sbatch_variable, names[option].variable};
    bool is_sbatch = strcmp(program_invocation_short_name, "sbatch") == 0;
    for (int i = is_sbatch ? 0 : 1; i < 2 && !typed[option]; i++) {
        *source = variables[i];
        if (unless_empty(getenv(variables[i])))
            return getenv(variables[i]);
    }
    *source = flag_name;
    return flags[option];
}

static const char *export(int option, const char *value)
{
    if (!value)
        return NULL;
    setenv(names[option].variable, value, 1);
    return getenv(names[option].variable);
}

int options_settle(struct options *options, const struct config *config, struct error *err)
{
    const char *source = NULL;
    unsigned modes = 0;
    const char *access = export(ACCESS, settle(ACCESS, "--perf-access", &source));
    if (access && settings_read_switch(&options->perf_access, access, err) < 0)
        return fail(err, "%s: %s", source, err->text);
    options->events = export(EVENTS, settle(EVENTS, "--profile-mpi-events", &source));
    if (options->events && event_list_check(options->events, err) < 0)
        return fail(err, "%s: %s", source, err->text);
    options->filter = export(FILTER, settle(FILTER, "--profile-mpi-filter", &source));
    if (options->filter && filter_check(options->filter, err) < 0)
        return fail(err, "%s: %s", source, err->text);
    options->calls = export(CALLS, settle(CALLS, "--profile-mpi-calls", &source));
    if (options->calls && call_range_parse(options->calls, &(struct call_range){0}, err) < 0)
        return fail(err, "%s: %s", source, err->text);
    /* To name events is to ask for a profile. */
    const char *asked = settle(MODES, "--profile-mpi", &source);
    options->modes = export(MODES, asked || !options->events ? asked : "summary");
    answer_if_help_wanted(options->modes);
    if (options->modes && policy_read_modes(config, options->modes, &modes, err) < 0)
        return fail(err, "%s: %s", source, err->text);
    options->folder = export(FOLDER, settle(FOLDER, "--profile-mpi-dir", &source));
    if (options->folder && pattern_check(options->folder, err) < 0)
        return fail(err, "%s: %s", source, err->text);
    return 0;
}

static const char *on_node(char *const *environment, int option)
{
    const char *value = unless_empty(variable_in(environment, names[option].variable));
    return value ? value : flags[option];
}

struct options options_on_node(char *const *environment)
{
    const char *access = on_node(environment, ACCESS);
    struct options options = {on_node(environment, MODES),  on_node(environment, FOLDER),
                              on_node(environment, EVENTS), on_node(environment, FILTER),
                              on_node(environment, CALLS),  false};
    if (access)
        settings_read_switch(&options.perf_access, access, &(struct error){""});
    return options;
}
