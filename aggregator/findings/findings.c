#include "aggregator/findings/findings.h"

#include "aggregator/findings/rule.h"
#include "aggregator/topics/call_sites.h"
#include "aggregator/topics/job/job.h"
#include "aggregator/topics/mpi/mpi.h"
#include "common/names.h"
#include "formats/place.h"

/* What a rule needs, and what its hours are. */
enum {
    LONG = 1, /* a run of LEAST_SECONDS */
    SPAN = 2, /* all calls of all ranks, for that long */
    JOB = 4,  /* it is about the whole job, and goes with the costliest run */
    NEEDS = LONG | SPAN | JOB,
    IN_VAIN = 8,   /* what is at stake is work, which the budget does not count as wasted */
    ANY_END = 16,  /* it is given for a run that has failed, too */
    OVERLAPS = 32, /* it stretches all other losses, so their fixes save some of the same hours */
};

/* Findings of one kind explain the same loss, so only the first is given. */
enum loss {
    UNEVEN = 1,
    IN_MPI = 2,
    UNUSED_CORES = 4,
    MEMORY = 8,
    CROWDED = 16,
    FILES = 32,
    ASLEEP = 64,
    BUILD = 128,
    FILE_CALLS = 256,
    IN_REGIONS = 512,
    STUCK = UNEVEN | IN_MPI | UNUSED_CORES | ASLEEP | CROWDED,
};

static const struct row {
    const char *id;
    const char *title;
    rule *find;
    unsigned flags;
    unsigned kinds;
} rows[] = {
    {"crash", "The run failed", find_crash, IN_VAIN | ANY_END, STUCK},
    {"deadlock", "Deadlock", find_deadlock, ANY_END, STUCK},
    {"hang", "The run hung", find_hang, ANY_END, STUCK},
    {"one-rank-worlds", "The same work ran several times", find_one_rank_worlds, IN_VAIN | ANY_END,
     0},
    {"narrow-binding", "Processes crowd onto too few CPUs", find_narrow_binding, LONG,
     UNUSED_CORES | IN_MPI | CROWDED | IN_REGIONS},
    {"too-many-threads", "More threads than CPUs", find_too_many_threads, LONG,
     UNUSED_CORES | IN_MPI | CROWDED | IN_REGIONS},
    {"cpu-contention", "Other work took the CPUs", find_cpu_contention, LONG | OVERLAPS, CROWDED},
    {"one-rank-io", "One rank does all the I/O", find_one_rank_io, 0, UNEVEN | FILES},
    {"slow-node", "A slow node", find_slow_node, SPAN, UNEVEN},
    {"cpu-contention", "Other work took the CPUs", find_starved_ranks, SPAN, UNEVEN | CROWDED},
    {"serial-section", "The others wait for serial code", find_serial_ends, SPAN, UNEVEN},
    {"late-rank", "A rank comes late", find_late_rank, 0, UNEVEN},
    {"late-rank", "A rank comes late", find_awaited_rank, LONG, UNEVEN},
    {"late-sender", "A rank sends late", find_late_sender, 0, UNEVEN},
    {"late-receiver", "A rank receives late", find_late_receiver, 0, UNEVEN},
    {"load-imbalance", "Load imbalance", find_load_imbalance, SPAN, UNEVEN},
    {"load-imbalance", "Load imbalance", find_uneven_groups, SPAN, UNEVEN},
    {"placement", "Ranks that talk most are on different nodes", find_placement, SPAN, IN_MPI},
    {"mpi-io", "Much time in MPI-IO", find_mpi_io, SPAN, IN_MPI},
    {"uneven-data", "One rank gets most of the data", find_uneven_data, SPAN, IN_MPI},
    {"sparse-alltoall", "An all-to-all that is mostly zeros", find_sparse_alltoall, SPAN, IN_MPI},
    {"serialized", "The ranks take turns", find_serialized, SPAN, IN_MPI},
    {"load-imbalance", "Load imbalance", find_moving_imbalance, SPAN, IN_MPI | UNEVEN},
    {"barriers", "Much time in barriers", find_barriers, SPAN, IN_MPI},
    {"polling", "Much time in polling", find_polling, SPAN, IN_MPI},
    {"small-messages", "A flood of small messages", find_small_messages, SPAN, IN_MPI},
    {"communication-bound", "Communication sets the pace", find_communication, SPAN, IN_MPI},
    {"tiny-io", "Many tiny reads or writes", find_tiny_io, IN_VAIN, FILE_CALLS},
    {"lookup-storm", "A storm of opens and stats", find_lookup_storm, IN_VAIN, 0},
    {"io-bound", "Much time goes to files", find_io_bound, LONG, FILES},
    {"io-bound", "Much time goes to files", find_costly_io_calls, LONG | IN_VAIN,
     FILES | FILE_CALLS},
    {"gil", "Threads queue for Python's GIL", find_gil, LONG, ASLEEP | UNUSED_CORES},
    {"blocked", "Threads sleep for much of the time", find_blocked, LONG, ASLEEP},
    {"serial-section", "The others wait for serial code", find_serial_section, LONG, 0},
    {"thread-imbalance", "Threads wait for each other", find_thread_imbalance, LONG, IN_REGIONS},
    {"slowdown", "The run gets slower as it goes", find_slowdown, SPAN | IN_VAIN, 0},
    {"slow-library", "A slow library", find_slow_library, LONG | IN_VAIN, BUILD},
    {"unoptimized-build", "Built without optimization", find_unoptimized_build, LONG | IN_VAIN,
     BUILD},
    {"slow-start", "A slow start", find_slow_start, LONG, 0},
    {"idle-cores", "Idle cores", find_idle_cores, LONG, UNUSED_CORES},
    {"unused-cpus", "Unused CPUs", find_unused_cpus, JOB | LONG, UNUSED_CORES},
    {"idle-gpus", "Idle GPUs", find_idle_gpus, LONG | IN_VAIN, 0},
    {"idle-nodes", "Idle nodes", find_idle_nodes, JOB | LONG, 0},
    {"memory-growth", "Memory keeps growing", find_memory_growth, IN_VAIN | ANY_END, MEMORY},
    {"memory-limit", "Memory at its limit", find_memory_limit, IN_VAIN | ANY_END, MEMORY},
    {"memory-excess", "Far more memory asked for than used", find_memory_excess, JOB | LONG,
     MEMORY},
    {"time-excess", "Far more time asked for than used", find_time_excess, JOB | LONG, 0},
};

bool is_finding(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (name_is_listed(name, rows[i].id))
            return true;
    }
    return false;
}

static const struct row *row_of(const char *id)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (g_str_equal(id, rows[i].id))
            return &rows[i];
    }
    return NULL;
}

const char *finding_title(const char *id)
{
    const struct row *row = row_of(id);
    return row ? row->title : NULL;
}

json_t *finding_titles(void)
{
    json_t *titles = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        json_object_set_new(titles, rows[i].id, json_string(rows[i].title));
    return titles;
}

bool is_finding_of_job(const char *id)
{
    const struct row *row = row_of(id);
    return row && (row->flags & JOB);
}

static unsigned what_there_is(const struct evidence *evidence)
{
    return (evidence->elapsed_s >= LEAST_SECONDS ? LONG : 0U) |
           (evidence->ranks.span_s >= LEAST_SECONDS ? SPAN : 0U) |
           (evidence->job_figures ? JOB : 0U);
}

/* Of a job or a run. Time that was not measured may have been wasted. */
static struct stakes stakes_of(const json_t *owner, double cpu_hours)
{
    struct budget budget = budget_read(owner);
    double used_s =
        or_zero(budget.seconds[CAUSE_COMPUTE]) + or_zero(budget.seconds[CAUSE_GPU_WAIT]);
    return (struct stakes){cpu_hours, cpu_hours * fmax(1 - budget_share(&budget, used_s), 0)};
}

struct stakes stakes_of_job(const json_t *summary)
{
    return stakes_of(summary, figure_at(summary, "totals.allocated_cpu_hours"));
}

/* Returns as many of them as were left. */
static double take_hours(const struct row *row, double hours, struct stakes *left)
{
    hours = fmin(hours, left->hours);
    if (!(row->flags & IN_VAIN)) {
        hours = fmin(hours, left->wasted_hours);
        left->wasted_hours -= hours;
    }
    left->hours -= hours;
    return hours;
}

/* A rule sees one symptom, and takes it for a loss of all the run's cores. The budget knows what
 * those did meanwhile, so it has the last word. No hour of the job is claimed twice. */
static double claim_hours(const struct row *row, struct finding *finding,
                          const struct evidence *evidence, struct stakes *left)
{
    struct stakes own =
        row->flags & JOB
            ? stakes_of_job(evidence->job_figures)
            : stakes_of(evidence->figures, figure_at(evidence->figures, "allocated_cpu_hours"));
    double hours = fmax(finding->share * own.hours, 0);
    hours = take_hours(row, row->flags & IN_VAIN ? hours : fmin(hours, own.wasted_hours), left);
    finding->share = own.hours > 0 ? fmin(hours / own.hours, 1) : 0;
    return hours;
}

static json_t *help_link(const struct part_site *site, const char *id)
{
    g_auto(GStrv) pieces = g_strsplit(site->help_url, "%f", -1);
    g_autofree char *link = g_strjoinv(id, pieces);
    return summary_text_or_null(link);
}

static json_t *evidence_text(const struct finding *finding)
{
    const struct call_site *call_site = finding->call_site;
    if (!call_site || !call_site->place || finding->place)
        return summary_text(finding->text);
    g_autofree char *place = place_name(call_site->place);
    g_autofree char *text =
        g_strdup_printf("%s %s the %s in %s.", finding->text,
                        finding->rank_set ? "The slow work comes before" : "The costliest call is",
                        call_site->sum.function, place);
    return summary_text(text);
}

static json_t *place_of_cause(const struct finding *finding)
{
    const struct part_place *call = finding->call_site ? finding->call_site->place : NULL;
    json_t *place = finding->place;
    if (!place && call)
        place = source_place(call->caller, call->file, call->line);
    return place ? place : json_null();
}

/* Frees the finding's texts, and takes over its place. */
static json_t *finding_summary(const struct row *row, struct finding *finding, double hours,
                               const struct part_site *site)
{
    json_t *summary = json_pack("{s:s, s:s, s:s?, s:o, s:o, s:o, s:o}", "id", row->id, "title",
                                row->title, "rank_set", finding->rank_set, "cpu_hours_at_stake",
                                measured(hours), "text", evidence_text(finding), "advice",
                                summary_text(finding->advice), "help", help_link(site, row->id));
    json_object_set_new(summary, "node", finding->node ? summary_text(finding->node) : json_null());
    json_object_set_new(summary, "share", measured(finding->share));
    json_object_set_new(summary, "place", place_of_cause(finding));
    g_free(finding->rank_set);
    g_free(finding->text);
    g_free(finding->advice);
    return summary;
}

struct found {
    const struct row *row;
    struct finding finding;
    double hours;
};

static void insert_by_cost(GArray *all, const struct found *found)
{
    guint index = 0;
    while (index < all->len && g_array_index(all, struct found, index).hours >= found->hours)
        index++;
    g_array_insert_vals(all, index, found, 1);
}

/* Each keeps the share that its fix alone could save. Hours that two could save go to the costlier.
 */
static json_t *findings_summary(GArray *all, struct stakes *left, const struct part_site *site)
{
    json_t *findings = json_array();
    for (guint i = 0; i < all->len; i++) {
        struct found *found = &g_array_index(all, struct found, i);
        json_array_append_new(findings,
                              finding_summary(found->row, &found->finding,
                                              take_hours(found->row, found->hours, left), site));
    }
    return findings;
}

void set_findings(json_t *summary, const struct run *run, const json_t *job_summary,
                  struct stakes *left)
{
    const struct job *job = run->job;
    const struct evidence evidence = {.job = job,
                                      .run = run,
                                      .elapsed_s = run_efficiency(run).elapsed_s,
                                      .budget = budget_read(summary),
                                      .ranks = run_rank_times(run),
                                      .figures = summary,
                                      .job_figures = job_summary};
    unsigned lacking = NEEDS & ~what_there_is(&evidence);
    /* A run that was too slow for its time limit wants to know why. */
    bool has_failed = json_is_object(member_at(summary, "failure")) &&
                      !g_str_equal(text_at(summary, "failure.cause"), "time-limit");
    unsigned explained = 0;
    struct stakes for_overlapping = *left;
    struct stakes for_others = *left;
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct found));
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        struct finding finding = {0};
        if ((row->flags & lacking) || (has_failed && !(row->flags & ANY_END)) ||
            (row->kinds & explained) || name_is_listed(job_site(job)->disabled_findings, row->id) ||
            !row->find(&evidence, &finding))
            continue;
        explained |= row->kinds | (finding.explains_sleep ? FILES | ASLEEP : 0U) |
                     (finding.explains_work ? FILE_CALLS : 0U);
        double hours = claim_hours(row, &finding, &evidence,
                                   row->flags & OVERLAPS ? &for_overlapping : &for_others);
        insert_by_cost(all, &(struct found){row, finding, hours});
    }
    json_object_set_new(summary, "findings", findings_summary(all, left, job_site(job)));
}
