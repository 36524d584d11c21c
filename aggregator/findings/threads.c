/* The rules on threads that wait: for a CPU, asleep, or for each other in OpenMP. */
#include "aggregator/findings/contention.h"
#include "aggregator/findings/rule.h"
#include "aggregator/topics/openmp.h"
#include "aggregator/topics/samples/profile.h"
#include "aggregator/topics/samples/slices.h"
#include "aggregator/topics/waits.h"
#include "formats/place.h"

/* Regions that last less than this on average are mostly the runtime's own work. */
#define SHORT_REGION_NS 20000

static double share_of(const struct evidence *evidence, enum cause cause)
{
    return budget_share(&evidence->budget, evidence->budget.seconds[cause]);
}

/* Cores that had no thread are a finding of their own, and must not hide these. */
static bool is_notable(const struct evidence *evidence, double share)
{
    return share >= VISIBLE_SHARE &&
           share >= NOTABLE_SHARE * (1 - or_zero(share_of(evidence, CAUSE_IDLE)));
}

static enum cause cause_of(const struct wait *wait)
{
    switch (wait->cause.kind) {
    case WAIT_FILE:
        return CAUSE_IO_WAIT;
    case WAIT_CPU:
        return CAUSE_CPU_WAIT;
    case WAIT_OPENMP:
        return CAUSE_OPENMP;
    default:
        return CAUSE_BLOCKED;
    }
}

/* Contention stretches the time around a wait for a file or a timer, and not the wait itself. */
static double calm_share_of(const struct evidence *evidence, const struct wait *wait)
{
    bool is_fixed = wait->cause.kind == WAIT_FILE || wait->cause.kind == WAIT_TIMER;
    double lost = is_fixed ? or_zero(share_of(evidence, CAUSE_CPU_WAIT)) : 0;
    return share_of(evidence, cause_of(wait)) / (1 - lost);
}

/* Sets the finding's share, and the costliest wait of that cause, if the cause is notable. */
static bool find_wait(const struct evidence *evidence, enum cause cause, struct finding *finding,
                      struct wait *costliest)
{
    if (!(share_of(evidence, cause) >= VISIBLE_SHARE))
        return false;
    g_autoptr(GPtrArray) waits = run_waits(evidence->run);
    for (guint i = 0; i < waits->len; i++) {
        *costliest = *(struct wait *)waits->pdata[i];
        finding->share = share_of(evidence, cause);
        if (cause_of(costliest) == cause)
            return is_notable(evidence, calm_share_of(evidence, costliest));
    }
    return false;
}

bool find_cpu_contention(const struct evidence *evidence, struct finding *finding)
{
    struct wait wait;
    if (!find_wait(evidence, CAUSE_CPU_WAIT, finding, &wait))
        return false;
    const struct step *first = evidence->run->steps->pdata[0];
    bool has_several = evidence->run->step_nodes->len > 1;
    finding->text = g_strdup_printf(
        "For %.0f%% of the cores' time a thread was ready to run and got no CPU%s%s. Other work "
        "was using the same CPUs, so the run's other figures are blurred too.",
        100 * finding->share, has_several ? ", most of all on " : "", has_several ? wait.node : "");
    finding->advice =
        g_strdup(first->facts.flags & STEP_WITHOUT_SLURM
                     ? "Run it again when the machine has nothing else to do."
                     : "Look for steps or jobs that share these CPUs, as with --overlap or "
                       "--oversubscribe. If there are none, tell the admins.");
    return true;
}

static void add_sleeping_place(const struct evidence *evidence, struct finding *finding)
{
    g_auto(sliced_t) all = sliced_by_ranks(evidence->run, NULL, true);
    for (guint i = 0; i < all.functions->values->len; i++) {
        const struct sliced_function *function = all.functions->values->pdata[i];
        if (2 * function->asleep <= all.asleep || function->asleep < finding->share * all.all / 4)
            continue;
        g_autofree char *name = place_at(finding, function->frame->function, function->frame->file,
                                         function->frame->line);
        add_evidence(finding, "Most of the waiting is in %s.", name);
    }
}

bool find_io_bound(const struct evidence *evidence, struct finding *finding)
{
    struct wait wait;
    if (!find_wait(evidence, CAUSE_IO_WAIT, finding, &wait))
        return false;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Threads waited for files for %.0f%% of the cores' time.",
                    100 * finding->share);
    if (wait.cause.target[0])
        g_string_append_printf(text, " The longest wait was that of %s, for files in %s (%s).",
                               wait.cause.program, wait.cause.target, wait.file_system);
    else if (wait.file_system[0])
        g_string_append_printf(text, " The longest wait was for a file system of type %s.",
                               wait.file_system);
    finding->text = g_string_free(text, FALSE);
    add_sleeping_place(evidence, finding);
    finding->advice = g_strdup("Read and write less, in larger pieces, or on a faster file system. "
                               "--profile-mpi=io shows each file.");
    return true;
}

static const struct sleep_words {
    const char *unnamed;
    const char *named; /* goes before the target */
    const char *advice;
} sleep_words[WAIT_KINDS] = {
    [WAIT_LOCK] =
        {"a lock", "the lock on",
         "Hold the lock for less of the work, or give each process or thread data of its own."},
    [WAIT_PIPE] = {"a pipe", "a pipe to or from",
                   "Speed up the program at the pipe's other end, or ask for fewer cores."},
    [WAIT_SOCKET] = {"a socket", NULL,
                     "Fetch the data before the job starts, or make several requests at once."},
    [WAIT_POLL] =
        {"pipes or sockets", NULL,
         "Find what it is waiting to hear from, and speed that up or ask for fewer cores."},
    [WAIT_TIMER] = {"a sleep or a timeout to end", NULL,
                    "Take the sleep out. To wait for another job, use sbatch --dependency."},
    [WAIT_OTHER] = {"something other than a file, lock, pipe, socket or timer", NULL,
                    "Look at the waiting process with `strace -p PID`."},
};

bool find_blocked(const struct evidence *evidence, struct finding *finding)
{
    struct wait wait;
    if (!find_wait(evidence, CAUSE_BLOCKED, finding, &wait))
        return false;
    const struct sleep_words *words = &sleep_words[wait.cause.kind];
    g_autofree char *what = words->named && wait.cause.target[0]
                                ? g_strdup_printf("%s %s", words->named, wait.cause.target)
                                : g_strdup(words->unnamed);
    finding->text = g_strdup_printf(
        "Threads were asleep for %.0f%% of the cores' time. Most of all, %s waited for %s.",
        100 * finding->share, wait.cause.program[0] ? wait.cause.program : "they", what);
    add_sleeping_place(evidence, finding);
    finding->advice = g_strdup(words->advice);
    return true;
}

/* The budget knows how much of OpenMP's waits left a core without work. */
static double share_of_waits(const struct evidence *evidence, const struct openmp_totals *totals,
                             double seconds)
{
    return share_of(evidence, CAUSE_OPENMP) * seconds / openmp_wait_s(totals);
}

/* Under contention the budget has a part of a spinning thread's wait as one for a CPU. The threads'
 * own clocks have all of it, and no more than its stretching can explain is taken from them. */
static double stretched_share(const struct evidence *evidence, const struct openmp_totals *totals,
                              double seconds)
{
    double share = share_of_waits(evidence, totals, seconds);
    double by_clocks = seconds / (totals->work_s + totals->unknown_s + openmp_wait_s(totals)) *
                       (1 - or_zero(share_of(evidence, CAUSE_IDLE)));
    return share > 0 ? CLAMP(by_clocks, share, share / (1 - contention_of_threads(evidence))) : 0;
}

static uint64_t serial_before(const struct part_openmp_region *region)
{
    return region->times.serial_before;
}

static uint64_t known_wait(const struct part_openmp_region *region)
{
    return region->flags & (REGION_HAS_TASKS | REGION_HIDES_WAITS) ? 0 : region->times.wait;
}

/* All zeros if the run has none. */
static struct part_openmp_region
region_with_most(const struct run *run, uint64_t (*figure)(const struct part_openmp_region *))
{
    struct part_openmp_region most = {0};
    g_autoptr(GPtrArray) regions = run_openmp_regions(run);
    for (guint i = 0; i < regions->len; i++) {
        if (figure(regions->pdata[i]) > figure(&most))
            most = *(struct part_openmp_region *)regions->pdata[i];
    }
    return most;
}

/* Returns false unless one function has most of the samples outside parallel regions. */
static bool add_serial_function(const struct evidence *evidence, struct finding *finding)
{
    const struct profile *profile = profile_of_run(evidence->run);
    const struct hot_function *most = NULL;
    double all = 0;
    for (guint i = 0; profile && i < profile->functions->values->len; i++) {
        const struct hot_function *function = profile->functions->values->pdata[i];
        most = !most || function->serial_samples > most->serial_samples ? function : most;
        all += function->serial_samples;
    }
    bool is_found = most && 2 * most->serial_samples > all && !(most->frame.flags & FRAME_UNNAMED);
    if (is_found) {
        const struct hot_line *line = most->hottest_line;
        g_autofree char *name =
            place_at(finding, most->frame.function, line ? line->file : "", line ? line->line : 0);
        add_evidence(finding, "Most of that code is in %s.", name);
    }
    return is_found;
}

bool find_serial_section(const struct evidence *evidence, struct finding *finding)
{
    struct openmp_totals totals = run_openmp_totals(evidence->run);
    double serial_s = serial_wait_outside_mpi_s(&totals, evidence->run);
    /* Serial code that sleeps is a finding of its own, and more threads would not speed it up. */
    double asleep_s = or_zero(evidence->budget.seconds[CAUSE_BLOCKED]) +
                      or_zero(evidence->budget.seconds[CAUSE_IO_WAIT]);
    serial_s -= asleep_s * ((double)totals.most_threads - 1);
    finding->share = stretched_share(evidence, &totals, serial_s);
    if (!is_notable(evidence, finding->share))
        return false;
    struct part_openmp_region next = region_with_most(evidence->run, serial_before);
    g_autofree char *place = place_name(&next.place);
    /* The rest of the serial code comes after the last region, or in between many. */
    bool is_most = (double)serial_before(&next) * (totals.most_threads - 1) / NS_PER_SECOND >=
                   totals.serial_wait_s / 3;
    finding->text = g_strdup_printf(
        "For %.0f%% of the cores' time, threads waited while one ran code outside any parallel "
        "region.",
        100 * finding->share);
    if (!add_serial_function(evidence, finding) && is_most) {
        add_evidence(finding, "Much of that code comes just before the region in %s.", place);
        finding->place = source_place(next.place.caller, next.place.file, next.place.line);
    }
    finding->advice = g_strdup_printf("Make that code parallel too, or use fewer threads%s.",
                                      evidence->run->key ? " and more ranks" : "");
    return true;
}

static const char *advice_for(const struct region_times *times)
{
    if (times->elapsed < SHORT_REGION_NS * times->calls)
        return "The region is too short to be worth its threads. Move it out of the loop that "
               "calls it.";
    if (2 * times->imbalance >= times->wait)
        return "Some threads get more of its work than others. Try schedule(dynamic), or share the "
               "work more evenly.";
    return "All threads wait there about as long. Look for barriers, critical sections and locks "
           "in it.";
}

/* Threads also wait for one that has lost its CPU, at each region's end and at each barrier. Only
 * the regions are counted, so just their imbalance can be told from that. */
static double calm_imbalance(const struct evidence *evidence, const struct openmp_totals *totals)
{
    double contention = contention_of_threads(evidence);
    double occupied = 1 - or_zero(share_of(evidence, CAUSE_IDLE));
    double calls = 0;
    g_autoptr(GPtrArray) regions = run_openmp_regions(evidence->run);
    for (guint i = 0; i < regions->len; i++)
        calls += (double)((const struct part_openmp_region *)regions->pdata[i])->times.calls;
    double stalls = occupied * calls * stall_s(contention) / totals->primary_s;
    return without_stalls(stretched_share(evidence, totals, totals->imbalance_s), stalls, occupied,
                          contention);
}

bool find_thread_imbalance(const struct evidence *evidence, struct finding *finding)
{
    struct openmp_totals totals = run_openmp_totals(evidence->run);
    finding->share = share_of_waits(evidence, &totals, totals.imbalance_s + totals.scheduling_s);
    if (!is_notable(evidence, fmax(finding->share - or_zero(share_of(evidence, CAUSE_CPU_WAIT)),
                                   calm_imbalance(evidence, &totals))))
        return false;
    finding->share = fmax(finding->share, stretched_share(evidence, &totals, totals.imbalance_s));
    struct part_openmp_region region = region_with_most(evidence->run, known_wait);
    g_autofree char *place = place_name(&region.place);
    finding->text = g_strdup_printf("For %.0f%% of the cores' time, threads waited for each other "
                                    "inside parallel regions, most "
                                    "of all in %s.",
                                    100 * finding->share, place);
    finding->place = source_place(region.place.caller, region.place.file, region.place.line);
    finding->advice = g_strdup(advice_for(&region.times));
    return true;
}
