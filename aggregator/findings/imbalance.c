/* The rules on ranks that have more work than the others, who then wait for them. A manager, or
 * GROMACS's PME ranks, are unlike the rest on purpose, so a rank is compared only with those that
 * have the same mix of calls. */
#include "aggregator/findings/rule.h"
#include "aggregator/topics/mpi/mpi.h"
#include "aggregator/topics/progress.h"
#include "aggregator/topics/samples/slices.h"
#include "aggregator/topics/waits.h"
#include "common/text.h"
#include "formats/clock.h"

#define SLOW_FACTOR 1.2

/* Of the run's span. */
#define LEAST_SAVING 0.1

#define RANGES_NAMED 6

/* Of a late rank's time. A function with less more than in the other ranks explains nothing. */
#define LEAST_EXCESS 0.1

/* Of the greatest such excess, for a function's callers and callees to stand for it. */
#define NEARLY_ALL 0.7

/* Of the loss, for a serial start or end to be all of it. */
#define MOST_OF_LOSS 0.8

/* The ranks that the others wait for. */
struct laggards {
    char *rank_set;   /* for g_free; NULL if there are none, and then nothing else is set */
    const char *node; /* that all of them are on, or NULL */
    bool fill_node;   /* they are all of their kind there, and more than one */
    double slowest_s; /* outside MPI */
    double usual_s;   /* the median rank's */
    bool is_pair;     /* the run has only two ranks */
    bool are_most;    /* of their kind, and so the usual time is that of the others */
    bool are_starved; /* they have about as much work, and only got less of a CPU */
    double saving;    /* the share of the span that even work would save */
};

static int compare_works(const void *first, const void *second)
{
    const struct rank_work *one = first;
    const struct rank_work *other = second;
    return one->mix != other->mix ? COMPARE(one->mix, other->mix)
                                  : COMPARE(one->useful_ns, other->useful_ns);
}

/* The group is sorted by time, and those from `slow` on are the slow ones. */
static void describe(struct laggards *laggards, const struct rank_work *group, guint slow,
                     guint count)
{
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(int));
    laggards->node = group[slow].node;
    for (guint i = slow; i < count; i++) {
        g_array_append_val(ranks, group[i].rank);
        laggards->node = group[i].node == laggards->node ? laggards->node : NULL;
    }
    laggards->fill_node = laggards->node && ranks->len > 1;
    for (guint i = 0; i < slow; i++)
        laggards->fill_node &= group[i].node != laggards->node;
    laggards->rank_set = text_ranges(ranks);
}

/* A rank 0 that keeps all others waiting for half of the time is no mere manager. */
static bool is_serial_part(const struct rank_work *works, guint count)
{
    uint64_t first_ns = 0;
    uint64_t others_ns = 0;
    for (guint i = 0; i < count; i++) {
        uint64_t *most_ns = works[i].rank == 0 ? &first_ns : &others_ns;
        *most_ns = MAX(*most_ns, works[i].useful_ns);
    }
    return count > 2 && first_ns > 2 * others_ns;
}

struct group {
    const struct rank_work *works; /* the one with the least time first */
    guint count;
    double other_kinds_ns; /* the most that a rank outside it has */
};

/* Only the group with the busiest rank sets the run's pace. */
static struct group busiest_group(GArray *works)
{
    struct rank_work *first = (void *)works->data;
    const struct rank_work *end = first + works->len;
    if (is_serial_part(first, works->len)) {
        for (struct rank_work *work = first; work < end; work++)
            work->mix = 0;
    }
    g_array_sort(works, compare_works);
    const struct rank_work *last = first;
    for (const struct rank_work *work = first; work < end; work++)
        last = work->useful_ns >= last->useful_ns ? work : last;
    double other_kinds_ns = 0;
    for (const struct rank_work *work = first; work < end; work++)
        other_kinds_ns =
            work->mix == last->mix ? other_kinds_ns : MAX(other_kinds_ns, (double)work->useful_ns);
    while (first->mix != last->mix)
        first++;
    return (struct group){first, (guint)(last - first) + 1, other_kinds_ns};
}

/* Of the first `count`; the lower one, so that one slow node of two shows. */
static double median_ns(const struct group *group, guint count)
{
    guint middle = (count - 1) / 2;
    return (double)group->works[middle].useful_ns;
}

static guint count_up_to(const struct group *group, double ns)
{
    guint count = 0;
    while (count < group->count && (double)group->works[count].useful_ns <= ns)
        count++;
    return count;
}

static double work_on_cpus_ns(const struct run *run, const struct rank_work *works, guint count)
{
    double ns = 0;
    for (guint i = 0; i < count; i++)
        ns += work_on_cpu_ns(run, &works[i]);
    return ns;
}

/* Of their time, for a CPU. */
static double waited_share(const struct rank_work *works, guint count)
{
    double waited_ns = 0;
    double all_ns = 1;
    for (guint i = 0; i < count; i++) {
        waited_ns += (double)works[i].cpu_wait_ns;
        all_ns += (double)works[i].useful_ns + (double)works[i].mpi_ns;
    }
    return waited_ns / all_ns;
}

/* Whether the slow ranks, which are some of that group, are slow only for want of a CPU. */
static bool are_starved(const struct run *run, const struct group *all,
                        const struct rank_work *slow, guint count)
{
    double slow_ns = work_on_cpus_ns(run, slow, count);
    double others_ns = work_on_cpus_ns(run, all->works, all->count) - slow_ns;
    return slow_ns / count < SLOW_FACTOR * others_ns / (all->count - count) &&
           waited_share(slow, count) >= LEAST_SAVING;
}

static struct laggards find_laggards(const struct evidence *evidence)
{
    struct group group = busiest_group(run_mpi(evidence->run)->works);
    double most_ns = (double)group.works[group.count - 1].useful_ns;
    double mean_ns = 0;
    for (guint i = 0; i < group.count; i++)
        mean_ns += (double)group.works[i].useful_ns / group.count;
    double saving = (most_ns - MAX(mean_ns, group.other_kinds_ns)) / (double)evidence->run->span_ns;

    double usual_ns = median_ns(&group, group.count);
    guint slow = count_up_to(&group, SLOW_FACTOR * usual_ns);
    struct laggards laggards = {.are_most = slow == group.count};
    if (laggards.are_most)
        slow = count_up_to(&group, usual_ns / SLOW_FACTOR);
    /* One rank with little work may be a manager. */
    if (saving < LEAST_SAVING || slow == group.count || (laggards.are_most && slow < 2))
        return (struct laggards){0};
    usual_ns = laggards.are_most ? median_ns(&group, slow) : usual_ns;
    laggards.slowest_s = most_ns / NS_PER_SECOND;
    laggards.usual_s = usual_ns / NS_PER_SECOND;
    laggards.saving = saving;
    laggards.are_starved =
        are_starved(evidence->run, &group, group.works + slow, group.count - slow);
    laggards.is_pair = evidence->run->world_size == 2;
    describe(&laggards, group.works, slow, group.count);
    laggards.fill_node &= !laggards.are_most;
    return laggards;
}

/* Like "1.5x as long as the median rank (4.20 s against 2.80 s)", for g_free. */
static char *how_long(const struct laggards *laggards)
{
    return g_strdup_printf("%s as long as %s (%s against %s)",
                           factor_label(laggards->slowest_s / MAX(laggards->usual_s, 1e-9)).text,
                           laggards->is_pair    ? "the other rank"
                           : laggards->are_most ? "the rest"
                                                : "the median rank",
                           seconds_label(laggards->slowest_s).text,
                           seconds_label(laggards->usual_s).text);
}

bool has_laggards(const struct evidence *evidence)
{
    g_autofree char *rank_set =
        evidence->ranks.span_s >= LEAST_SECONDS ? find_laggards(evidence).rank_set : NULL;
    return rank_set != NULL;
}

/* Each rank's share of the time in one function. Others that sleep in MPI have fewer samples. */
struct contrast {
    const struct sliced_function *function;
    double late;
    double others;
};

static struct contrast contrast_of(const struct sliced_function *function,
                                   const struct sliced *late, const struct sliced *others)
{
    double whole = fmax(late->all / late->slices, others->all / MAX(others->slices, 1));
    return (struct contrast){function, function->total / late->slices / whole,
                             sliced_like(others, function->frame).total / MAX(others->slices, 1) /
                                 whole};
}

static bool is_theirs_alone(const struct contrast *contrast)
{
    return contrast->others < contrast->late / 20;
}

/* Of what only the late ranks do, the outermost function says what it is. Of what they do more of,
 * the innermost says where. */
static bool says_more(const struct contrast *one, const struct contrast *other)
{
    if (!other->function || is_theirs_alone(one) != is_theirs_alone(other))
        return !other->function || is_theirs_alone(one);
    if (one->function->depth == 0 || other->function->depth == 0)
        return one->function->depth > 0;
    return is_theirs_alone(one) == (one->function->depth < other->function->depth);
}

bool explain_lateness(const struct evidence *evidence, struct finding *finding)
{
    g_auto(sliced_t) late = sliced_by_ranks(evidence->run, finding->rank_set, true);
    g_auto(sliced_t) others = sliced_by_ranks(evidence->run, finding->rank_set, false);
    const GPtrArray *functions = late.functions->values;
    double most = 0;
    struct contrast best = {0};
    for (guint i = 0; i < functions->len; i++) {
        struct contrast contrast = contrast_of(functions->pdata[i], &late, &others);
        most = fmax(most, contrast.late - contrast.others);
    }
    for (guint i = 0; most >= LEAST_EXCESS && i < functions->len; i++) {
        struct contrast contrast = contrast_of(functions->pdata[i], &late, &others);
        if (contrast.late - contrast.others >= NEARLY_ALL * most && says_more(&contrast, &best))
            best = contrast;
    }
    if (!best.function)
        return false;
    const struct frame *frame = best.function->frame;
    g_autofree char *name = place_at(finding, frame->function, frame->file, frame->line);
    bool several = strpbrk(finding->rank_set, ",-");
    struct label rest =
        label_of("the other%s %.0f%%", evidence->run->world_size > 2 ? "s" : "", 100 * best.others);
    add_evidence(finding, "%s %.0f%% of the time in %s, %s%s.",
                 several ? "They spend" : "It spends", 100 * best.late, name,
                 is_theirs_alone(&best) ? "where no other rank was seen" : "and ",
                 is_theirs_alone(&best) ? "" : rest.text);
    finding->explains_sleep =
        2 * (late.asleep / late.slices - others.asleep / MAX(others.slices, 1)) >=
        most * late.all / late.slices;
    if (finding->explains_sleep)
        add_evidence(finding, "For much of that %s asleep, or waiting for files.",
                     several ? "they are" : "it is");
    finding->explains_work = is_theirs_alone(&best);
    return finding->explains_work;
}

bool find_slow_node(const struct evidence *evidence, struct finding *finding)
{
    struct laggards laggards = find_laggards(evidence);
    g_autofree char *rank_set = laggards.rank_set;
    if (!laggards.fill_node)
        return false;
    finding->share = share_of_run(evidence, laggards.saving);
    finding->rank_set = g_strdup(rank_set);
    finding->node = laggards.node;
    g_autofree char *length = how_long(&laggards);
    finding->text = g_strdup_printf(
        "All of node %s's ranks (%s) are slow, and the others wait for them. The slowest works %s.",
        laggards.node, rank_set, length);
    finding->advice =
        g_strdup_printf("Try --exclude=%s. If that helps, tell the admins; if the same ranks "
                        "are slow again, they have more work.",
                        laggards.node);
    return true;
}

/* The costliest function, or NULL if the ranks wait longer for the last one to finish. */
static const char *where_ranks_wait(const struct evidence *evidence)
{
    const struct part_function *most = NULL;
    g_autoptr(GList) functions = g_hash_table_get_values(run_mpi(evidence->run)->functions);
    for (const GList *item = functions; item; item = item->next) {
        const struct part_function *function = item->data;
        if (function->group != GROUP_SETUP && (!most || function->time_ns > most->time_ns))
            most = function;
    }
    return most && (double)most->time_ns / NS_PER_SECOND > evidence->ranks.early_s ? most->name
                                                                                   : NULL;
}

static char *first_ranks(const char *rank_set)
{
    const char *rest = rank_set;
    for (int i = 0; rest && i < RANGES_NAMED; i++)
        rest = strchr(rest + 1, ',');
    return rest ? g_strdup_printf("%.*s and more", (int)(rest - rank_set), rank_set)
                : g_strdup(rank_set);
}

/* A few such ranks among many are too little of the budget for the rule on all threads. */
bool find_starved_ranks(const struct evidence *evidence, struct finding *finding)
{
    struct laggards laggards = find_laggards(evidence);
    g_autofree char *rank_set = laggards.rank_set;
    if (!laggards.are_starved)
        return false;
    g_autofree char *ranks = first_ranks(rank_set);
    g_autofree char *length = how_long(&laggards);
    finding->share = share_of_run(evidence, laggards.saving);
    finding->rank_set = g_strdup(rank_set);
    finding->node = laggards.node;
    finding->text = g_strdup_printf(
        strpbrk(rank_set, ",-")
            ? "Ranks %s have about as much work as the others, but often got no CPU. The slowest "
              "takes "
              "%s."
            : "Rank %s has about as much work as the others, but often got no CPU. It takes %s.",
        ranks, length);
    finding->advice = g_strdup("Look for other work on those CPUs, and check that no two ranks are "
                               "bound to the same one.");
    return true;
}

bool find_load_imbalance(const struct evidence *evidence, struct finding *finding)
{
    struct laggards laggards = find_laggards(evidence);
    if (!laggards.rank_set || laggards.are_starved) {
        g_free(laggards.rank_set);
        return false;
    }
    bool several = strpbrk(laggards.rank_set, ",-");
    g_autofree char *ranks = first_ranks(laggards.rank_set);
    g_autofree char *node =
        laggards.node ? g_strdup_printf(" (node %s)", laggards.node) : g_strdup("");
    g_autofree char *length = how_long(&laggards);
    const char *function = where_ranks_wait(evidence);
    finding->share = share_of_run(evidence, laggards.saving);
    finding->rank_set = laggards.rank_set;
    if (function)
        finding->call_site = costliest_call_site(evidence, is_working_call);
    finding->text = g_strdup_printf(
        several ? "Ranks %s%s are slow. The slowest works %s, and the others wait in %s."
                : "Rank %s%s works %s, and the others wait in %s.",
        ranks, node, length, function ? function : "MPI_Finalize");
    finding->advice = g_strdup(explain_lateness(evidence, finding)
                                   ? "Share that work among the ranks, or do less of it."
                                   : "Share the work, or the reading and writing, more evenly; "
                                     "many programs have an option for load balancing.");
    return true;
}

/* What the ranks lose to the busiest one in these intervals. */
static double loss_between(const struct run_progress *progress, unsigned first, unsigned end)
{
    double seconds = 0;
    for (unsigned i = first; i < MIN(end, progress->count); i++)
        seconds += fmax(
            progress->most_work_s[i] - (progress->mean[i].seconds - progress->mean[i].mpi_s), 0);
    return seconds;
}

/* The watcher's polls blur the solve's edges by up to two intervals. */
bool find_serial_ends(const struct evidence *evidence, struct finding *finding)
{
    struct run_progress progress = run_progress(evidence->run);
    if (!progress.count)
        return false;
    unsigned blur = progress.interval_s > 1 ? 1 : 2;
    bool has_start = progress.solve_first > 0 && is_serial_interval(&progress, evidence->run, 0);
    bool has_end = progress.solve_end < progress.count &&
                   is_serial_interval(&progress, evidence->run, progress.count - 1);
    unsigned first = has_start ? progress.solve_first + blur : 0;
    unsigned end = has_end ? progress.solve_end - MIN(blur, progress.solve_end) : progress.count;
    double start_s = loss_between(&progress, 0, first);
    double end_s = loss_between(&progress, MAX(end, first), progress.count);
    double loss = (start_s + end_s) / evidence->ranks.span_s;
    if (first >= end || loss < LEAST_SAVING ||
        start_s + end_s < MOST_OF_LOSS * loss_between(&progress, 0, progress.count))
        return false;
    int rank = evidence->run->busiest_rank;
    double ranks = evidence->ranks.count;
    finding->share = share_of_run(evidence, loss);
    finding->rank_set = g_strdup_printf("%d", rank);
    finding->text = g_strdup_printf(
        "Rank %d works alone for %s %s, and the others wait. The rest of the run is balanced.",
        rank, seconds_label((start_s + end_s) * ranks / (ranks - 1)).text,
        has_start && has_end ? "at the start and the end"
        : has_start          ? "at the start"
                             : "at the end");
    explain_lateness(evidence, finding);
    finding->advice = g_strdup("Let each rank do its own part of that set-up or output, or do it "
                               "in a job of its own with one core.");
    return true;
}

/* Groups that differ on purpose, such as GROMACS's PME ranks, may still have the wrong sizes. */
bool find_uneven_groups(const struct evidence *evidence, struct finding *finding)
{
    GArray *works = run_mpi(evidence->run)->works;
    struct group group = busiest_group(works);
    double group_ns = 0;
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(int));
    for (guint i = 0; i < group.count; i++) {
        group_ns += (double)group.works[i].useful_ns;
        g_array_append_val(ranks, group.works[i].rank);
    }
    double all_ns = evidence->run->useful_ns_sum;
    double loss = (group_ns / group.count - all_ns / works->len) / (double)evidence->run->span_ns;
    if (group.count == works->len || loss < NOTABLE_SHARE ||
        are_starved(evidence->run, &(struct group){(void *)works->data, works->len, 0}, group.works,
                    group.count))
        return false;
    finding->share = share_of_run(evidence, loss);
    finding->rank_set = text_ranges(ranks);
    g_autofree char *named = first_ranks(finding->rank_set);
    finding->text = g_strdup_printf(
        "The ranks have different roles, which are not equally busy. Rank%s %s work%s for %s, and "
        "the rest for %s.",
        group.count > 1 ? "s" : "", named, group.count > 1 ? "" : "s",
        seconds_label(group_ns / group.count / NS_PER_SECOND).text,
        seconds_label((all_ns - group_ns) / (works->len - group.count) / NS_PER_SECOND).text);
    explain_lateness(evidence, finding);
    finding->advice = g_strdup_printf("Give the busier role about %.0f%% of the ranks, or let all "
                                      "ranks have both roles. In GROMACS, -npme sets that.",
                                      100 * group_ns / all_ns);
    return true;
}
