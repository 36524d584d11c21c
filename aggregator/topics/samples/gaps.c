/* Why a run has no profile, or what its profile lacks. */
#include "aggregator/topics/samples/profile.h"
#include "formats/script.h"

/* Of the samples. Less is not worth a paragraph. */
#define NOTABLE_SHARE 0.05

/* Of the CPU time, which the kernel counts less exactly. */
#define NOTABLE_UNSAMPLED_SHARE 0.2
#define NOTABLE_UNSAMPLED_NS 3e8

#define MODULES_NAMED 3

static void explain_step(json_t *missing, const struct step_samples *samples, bool has_profile)
{
    for (guint i = 0; i < samples->refusals->len; i++) {
        const struct part_sampling *refusal =
            &g_array_index(samples->refusals, struct part_sampling, i);
        missing_add(missing,
                    refusal->flags & SAMPLING_IS_LIGHT ? "light samples"
                    : has_profile                      ? "the hot spots of some nodes"
                                                       : "hot spots",
                    refusal->why, refusal->remedy);
    }
    if (samples->flags & SAMPLING_ENDED_EARLY)
        missing_add(missing, "the last samples",
                    "jobprof-sampler or its watcher did not last to the step's end",
                    "Leave them running, or ask the admins to check the space in spool_dir.");
    if (samples->flags & SAMPLING_NO_RESOLVER)
        missing_add(missing, "the lines of hot spots", "jobprof-symbols could not be run",
                    "Ask the admins to run `jobprof check`.");
    if (samples->flags & SAMPLING_SLOW_RESOLVER)
        missing_add(missing, "the lines of some hot spots",
                    "the debug information is damaged, or takes over 4 s to read",
                    "Build with -g1, which has lines and inlined functions and little else.");
    if ((double)samples->lost >= NOTABLE_SHARE * samples->samples && samples->lost)
        missing_add(missing, "some samples", "jobprof-sampler could not keep up with them",
                    "It needs a little of a CPU, and to read the program's files. Raising `ulimit "
                    "-l` gives it more time under `jobprof run`.");
}

/* Returns true if it has. */
static bool explain_unsampled(json_t *missing, const struct step *step)
{
    const struct step_samples *samples = step_samples(step);
    double sampled_ns = samples->timed_ns * (1 + (double)samples->lost / MAX(samples->samples, 1));
    double left_ns = (double)step->cpu_ns - sampled_ns;
    if (step->cpu_ns == NOT_MEASURED || samples->timed_samples < samples->samples ||
        samples->refusals->len || (samples->flags & SAMPLING_ENDED_EARLY) ||
        left_ns < MAX(NOTABLE_UNSAMPLED_NS, NOTABLE_UNSAMPLED_SHARE * (double)step->cpu_ns))
        return false;
    bool has_kernel = samples->flags & SAMPLING_HAS_KERNEL;
    g_autofree char *what = g_strdup_printf("the hot spots of %.0f%% of the CPU time",
                                            100 * left_ns / (double)step->cpu_ns);
    g_autofree char *why = g_strconcat(
        "it was ", has_kernel ? "" : "in the kernel, ",
        "in processes of under 5 ms, or in or below a program that is setuid or cannot be read",
        NULL);
    g_autofree char *remedy = g_strconcat(
        has_kernel ? "" : "A Slurm job has the kernel's time sampled too. ",
        "Give each process more to do, or start a container with `apptainer --userns`.", NULL);
    missing_add(missing, what, why, remedy);
    return true;
}

enum lack {
    LACKS_FILE,
    LACKS_NAME,
    LACKS_LINE,
    LACKS_NOTHING
};

/* The user can rebuild only the program's own code. */
static enum lack lack_of(const struct hot_function *function)
{
    if (!function->frame.module[0] || function->hottest_line ||
        (function->frame.flags & FRAME_OF_SCRIPT) ||
        g_str_equal(function->frame.module, JIT_MODULE))
        return LACKS_NOTHING;
    return function->frame.flags & FRAME_UNREADABLE ? LACKS_FILE
           : function->frame.flags & FRAME_UNNAMED  ? LACKS_NAME
                                                    : LACKS_LINE;
}

/* Like "a, b", or NULL if they have too few of the samples. */
static char *modules_lacking(const struct profile *profile, enum lack lack)
{
    double samples = 0;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < profile->functions->values->len; i++) {
        const struct hot_function *function = profile->functions->values->pdata[i];
        if (lack_of(function) != lack || function->samples_as[KIND_PROGRAM] == 0)
            continue;
        samples += function->samples_as[KIND_PROGRAM];
        if (names->len < MODULES_NAMED && !g_ptr_array_find(names, function->frame.module, NULL))
            g_ptr_array_add(names, (void *)function->frame.module);
    }
    g_ptr_array_add(names, NULL);
    return samples >= NOTABLE_SHARE * profile->root.total_samples
               ? g_strjoinv(", ", (char **)names->pdata)
               : NULL;
}

static void explain_names(json_t *missing, const struct profile *profile, bool has_resolver)
{
    static const struct {
        const char *what;
        const char *why;
        const char *remedy;
    } causes[LACKS_NOTHING] = {
        [LACKS_FILE] = {"the lines of some hot spots",
                        "replaced, removed or out of reach at the step's end: ",
                        "Leave them in place. Give a container's image as a file or a folder."},
        [LACKS_NAME] = {"the names of some hot spots", "no symbols for them in ",
                        "Build with -g and do not strip, or install the debug files. `addr2line "
                        "-fCe FILE OFFSET` "
                        "finds them in a copy that has symbols."},
        [LACKS_LINE] = {"the lines of some hot spots", "no debug information in ",
                        "Build with -g, which costs no speed, and do not strip."},
    };
    g_autofree char *before = NULL;
    for (enum lack lack = 0; lack < (has_resolver ? LACKS_NOTHING : LACKS_LINE); lack++) {
        char *modules = modules_lacking(profile, lack);
        g_autofree char *why = g_strconcat(causes[lack].why, modules, NULL);
        if (modules && g_strcmp0(modules, before) != 0)
            missing_add(missing, causes[lack].what, why, causes[lack].remedy);
        g_free(before);
        before = modules;
    }
}

static void explain_scripts(json_t *missing, const struct profile *profile, uint32_t flags)
{
    static const struct {
        uint32_t flag;
        const char *why;
        const char *remedy;
    } causes[] = {
        {SAMPLING_UNKNOWN_INTERPRETER, "jobprof does not know this version of the interpreter",
         "Use CPython 3.8 to 3.14, or R from 3.5 on."},
        {SAMPLING_CLOSED_INTERPRETER,
         "the kernel did not let jobprof read the interpreter's memory",
         "Ask the admins for a kernel.yama.ptrace_scope of 1 or 0."},
        {SAMPLING_TORN_SCRIPT,
         "its stack had changed, or its process had ended, before it was read",
         "Give each process more to do, or leave a CPU of the node free."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        if ((flags & causes[i].flag) &&
            profile->ownerless_as[KIND_INTERPRETER] > NOTABLE_SHARE * profile->root.total_samples) {
            missing_add(missing, "some or all of the script's functions", causes[i].why,
                        causes[i].remedy);
            return;
        }
    }
}

static void explain_jit(json_t *missing, const struct profile *profile)
{
    double unnamed = 0;
    for (guint i = 0; i < profile->functions->values->len; i++) {
        const struct hot_function *function = profile->functions->values->pdata[i];
        unnamed += g_str_equal(function->frame.function, JIT_MODULE) ? function->samples : 0;
    }
    if (unnamed > NOTABLE_SHARE * profile->root.total_samples)
        missing_add(missing, "the names of just-in-time code", "the program has not written them",
                    "Give Java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or Node "
                    "--perf-basic-prof. For Julia, set ENABLE_JITPROFILING=1.");
}

void explain_profile(json_t *missing, const struct run *run, const struct profile *profile)
{
    uint32_t flags = 0;
    for (guint i = 0; i < run->steps->len; i++) {
        const struct step_samples *samples = step_samples(run->steps->pdata[i]);
        if (samples)
            explain_step(missing, samples, profile != NULL);
        flags |= samples ? samples->flags : 0;
    }
    if (profile) {
        explain_scripts(missing, profile, flags);
        explain_jit(missing, profile);
    }
    /* What else light samples lack is as it is meant to be. */
    if (!profile || (flags & SAMPLING_IS_LIGHT))
        return;
    const struct step *own = run_own_step(run);
    bool is_explained = own && step_samples(own) && explain_unsampled(missing, own);
    if (profile->root.total_samples == 0) {
        if (!is_explained && !(flags & SAMPLING_ENDED_EARLY))
            missing_add(missing, "hot spots", "the run used too little CPU time for a sample",
                        "A process gives one for about every 5 ms that it computes.");
        return;
    }
    if (profile->unowned_samples >= NOTABLE_SHARE * profile->root.total_samples &&
        profile->unowned_samples * profile->time_ns / profile->root.total_samples >= NS_PER_SECOND)
        missing_add(missing, "the hot spots of the step's programs without MPI",
                    "the step has several runs, and they belong to none",
                    "Start each with srun, or with `jobprof run`.");
    explain_names(missing, profile, !(flags & (SAMPLING_NO_RESOLVER | SAMPLING_SLOW_RESOLVER)));
}
