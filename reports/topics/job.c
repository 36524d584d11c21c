#include "reports/topics/job.h"

#include <string.h>

#include "common/text.h"
#include "reports/words.h"

/* So that the costliest run's verdict is still on the first screen. */
#define RUNS_ON_FIRST_SCREEN 8

/* Of a job with more runs than those, the text has in full only the costliest few, and as many
 * again that failed. */
#define RUNS_IN_FULL 3

#define NAME_COLUMNS 24
#define NODES_NAMED 8
#define NOTABLE_LOGIN_S 0.5

static json_t *job_title(const json_t *job)
{
    const char *id = *text_at(job, "array_id") ? text_at(job, "array_id") : text_at(job, "id");
    const char *name = text_at(job, "name");
    g_autofree char *fitted = text_fitted(name, NAME_COLUMNS);
    g_autofree char *in_text = g_strdup_printf("Job %s \"%s\"", id, fitted);
    return with_text(text_cell(*name ? "Job %s “%s”" : "Job %s%s", id, name), "short", in_text);
}

/* Returns the blocks below it. */
static json_t *add_heading(json_t *owner, json_t *title, const char *outcome)
{
    json_object_set_new(owner, "heading",
                        json_pack("{s:o, s:o, s:b}", "title", title, "outcome",
                                  text_cell("%s", outcome), "is_good",
                                  g_str_equal(outcome, "completed")));
    json_object_set_new(owner, "blocks", json_array());
    return member_at(owner, "blocks");
}

static json_t *add_job_heading(json_t *document, const json_t *job, const char *own_outcome)
{
    const struct slurm_ending *ending = slurm_ending(text_at(job, "state"));
    g_autofree char *state = state_words(text_at(job, "state"));
    json_t *blocks = add_heading(document, job_title(job),
                                 ending        ? ending->label
                                 : own_outcome ? own_outcome
                                               : state);

    with_text(document, "user", text_at(job, "user"));
    static const char *const keys[] = {"user", "account", "partition", "cluster"};
    json_t *identity = add_empty_paragraph(blocks, PAGE_NOTE);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (*text_at(job, keys[i]))
            add_words(with_glue(identity, " · "), "%s %s", keys[i], text_at(job, keys[i]));
    }
    const char *start = text_at(job, "start");
    if (strlen(start) == strlen("2026-01-05T10:00:00Z"))
        add_words(with_glue(identity, " · "), "started %.10s %.5s UTC", start,
                  &start[strlen("2026-01-05T")]);
    if (has_number(job, "time_limit_s"))
        add_words(with_glue(identity, " · "), "time limit %s",
                  worded_in(AS_DURATION, job, "time_limit_s").text);
    return blocks;
}

static void add_fact(json_t *owner, unsigned marks, json_t *cell)
{
    append_to(member_at(owner, "heading"), "facts", marked(cell, marks));
}

/* The figures are a run's, or the job's totals. */
static void add_elapsed(json_t *owner, const json_t *figures)
{
    add_fact(owner, 0, figure_cell(AS_DURATION, figure_at(figures, "elapsed_s")));
    if (figure_at(figures, "suspended_s") > 0)
        explain(add_paragraph(member_at(owner, "blocks"), 0,
                              "It was suspended for another %s, which its times leave out.",
                              worded_in(AS_DURATION, figures, "suspended_s").text),
                "suspended", "Slurm had stopped the job. Only the timeline includes that time.");
}

static void add_run_facts(json_t *owner, const json_t *run)
{
    const json_t *mpi = member_at(run, "mpi");
    double worlds = or_zero(figure_at(mpi, "worlds"));
    struct label ranks = worlds > 1 ? label_of("%s one-rank copies", worded(AS_COUNT, worlds).text)
                                    : nouns_in(run, "ranks", "rank");
    g_autofree char *program = text_fitted(text_at(run, "app"), NAME_COLUMNS);
    add_fact(owner, STRONG, with_text(text_cell("%s", text_at(run, "app")), "short", program));
    add_fact(owner, 0,
             text_cell("%s%s%s", worlds > 0 ? ranks.text : "", worlds > 0 ? " on " : "",
                       nouns_in(run, "nodes", "node").text));
    if (has_number(run, "sockets"))
        add_fact(owner, PAGE_ONLY, text_cell("%s", nouns_in(run, "sockets", "socket").text));
    if (has_number(run, "cpus"))
        add_fact(owner, PAGE_ONLY, text_cell("%s", nouns_in(run, "cpus", "CPU").text));
    add_elapsed(owner, run);
}

static void add_waste(json_t *blocks, const json_t *summary)
{
    struct budget budget = budget_read(summary);
    struct label wasted = worded(AS_SHARE, wasted_share(summary));
    if (isnan(wasted_share(summary)))
        return;
    json_t *waste = add_paragraph(blocks, 0, "The job wasted %s of its cores' time", wasted.text);
    explain(waste, "wasted",
            "Time for which the job's cores were in MPI or did no work, over all its runs. Cores "
            "that came with a busy GPU are not wasted.");
    explain(waste, wasted.text, NULL);
    const char *glue = ":";
    for (enum cause cause = 0; cause < CAUSES; cause++) {
        double share = budget_share(&budget, budget.seconds[cause]);
        if (!cause_infos[cause].is_waste || !(share >= VISIBLE_SHARE))
            continue;
        add_words(waste, "%s %s%s %s", glue, estimate_mark(&budget, cause),
                  worded(AS_SHARE, share).text, cause_infos[cause].words);
        glue = ",";
    }
    add_words(waste, ".");
    double unknown = budget_share(&budget, budget.seconds[CAUSE_UNKNOWN]);
    if (unknown >= VISIBLE_SHARE)
        add_sentence(waste, "Another %s could not be measured.", worded(AS_SHARE, unknown).text);
}

/* The first few that are in that state, for g_free. */
static char *node_names(const json_t *nodes, const char *state)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0, count = 0; i < json_array_size(nodes) && count <= NODES_NAMED; i++) {
        const json_t *node = json_array_get(nodes, i);
        if (!g_str_equal(text_at(node, "state"), state))
            continue;
        g_string_append_printf(names, "%s%s", count ? ", " : "",
                               count < NODES_NAMED ? text_at(node, "name") : "...");
        count++;
    }
    return g_string_free(names, FALSE);
}

static void add_unused_nodes(json_t *blocks, const json_t *summary)
{
    const json_t *totals = member_at(summary, "totals");
    g_autofree char *idle = node_names(member_at(summary, "per_node"), "idle");
    g_autofree char *missing = node_names(member_at(summary, "per_node"), "missing");
    if (figure_at(totals, "login_cpu_time_s") >= NOTABLE_LOGIN_S)
        add_paragraph(
            blocks, NOTICE | HANGING,
            "Logins by ssh used %s of CPU time, which counts for the job but for none of its runs.",
            worded_in(AS_DURATION, totals, "login_cpu_time_s").text);
    if (*idle)
        add_paragraph(blocks, NOTICE | HANGING, "%s of the job's %s ran no profiled step (%s).",
                      worded_in(AS_COUNT, totals, "idle_nodes").text,
                      nouns_in(totals, "nodes", "node").text, idle);
    if (*missing)
        add_paragraph(blocks, NOTICE | HANGING, "Data is missing from %s.", missing);
}

/* The block of a run's part that has its findings, in the summary's order; NULL without any. */
static json_t *findings_block(const json_t *part)
{
    const json_t *sections = member_at(part, "sections");
    for (size_t i = 0; i < json_array_size(sections); i++) {
        const json_t *blocks = member_at(json_array_get(sections, i), "blocks");
        for (size_t j = 0; j < json_array_size(blocks); j++) {
            if (g_str_equal(text_at(json_array_get(blocks, j), "type"), "findings"))
                return json_array_get(blocks, j);
        }
    }
    return NULL;
}

static bool has_completed(const json_t *run)
{
    return g_str_equal(run_outcome(run).text, "completed");
}

/* A finding, and what puts it before the job's others, in the order of the verdict's reasons. */
struct candidate {
    json_t *item;
    const json_t *run;
    bool explains_failure;
    double hours_in_job; /* at stake, in all findings of its kind */
    double hours;
};

static bool goes_before(const struct candidate *one, const struct candidate *other)
{
    if (one->explains_failure != other->explains_failure)
        return one->explains_failure;
    if (one->hours_in_job != other->hours_in_job)
        return one->hours_in_job > other->hours_in_job;
    return one->hours > other->hours;
}

/* In a job that ended well, a cheap run may have failed on purpose. */
static struct candidate first_finding(const json_t *parts, const json_t *summary,
                                      GPtrArray *by_cost)
{
    bool job_completed = g_str_equal(text_at(summary, "job.state"), "COMPLETED");
    struct candidate first = {0};
    for (guint i = 0; i < by_cost->len; i++) {
        const json_t *run = by_cost->pdata[i];
        const json_t *items = member_at(findings_block(json_array_get(parts, i)), "findings");
        for (size_t j = 0; j < json_array_size(items); j++) {
            const json_t *finding = json_array_get(member_at(run, "findings"), j);
            struct candidate next = {
                .item = json_array_get(items, j),
                .run = run,
                .explains_failure = j == 0 && !has_completed(run) && (i == 0 || !job_completed),
                .hours_in_job = or_zero(
                    figure_at(member_at(summary, "all_runs.findings"), text_at(finding, "id"))),
                .hours = or_zero(figure_at(finding, "cpu_hours_at_stake"))};
            if (!first.item || goes_before(&next, &first))
                first = next;
        }
    }
    return first;
}

/* The page has a finding right below the verdict, so that a small screen shows both. */
static void add_first_finding(json_t *document, const json_t *summary, GPtrArray *by_cost)
{
    struct candidate first = first_finding(member_at(document, "runs"), summary, by_cost);
    if (!first.item)
        return;
    json_t *blocks = add_section(member_at(document, "opening"), "What to look at first");
    append_to(add_block(blocks, "findings", PAGE_ONLY), "findings", json_incref(first.item));
    const char *id = text_at(first.run, "id");
    json_t *link = with_text(text_cell("run %s", id), "run", id);
    append_to(add_paragraph(blocks, PAGE_NOTE,
                            "This is in %s (%s), and its figures are of that run alone.",
                            text_at(link, "text"), text_at(first.run, "app")),
              "terms", link);
}

/* Likewise for a job of one run, whose findings all move up. */
static void move_findings_up(json_t *document)
{
    json_t *block = findings_block(json_array_get(member_at(document, "runs"), 0));
    if (!block)
        return;
    json_array_append_new(add_section(member_at(document, "opening"), "What to look at"),
                          marked(json_copy(block), PAGE_ONLY));
    marked(block, TEXT_ONLY);
}

static void add_verdict(json_t *document, const json_t *summary)
{
    add_paragraph(add_section(member_at(document, "opening"), "Verdict"), LEAD | APART, "%s",
                  text_at(summary, "verdict"));
}

/* Returns its section's blocks. In the text they follow the verdict directly. */
static json_t *add_whole_job(json_t *document, const json_t *summary)
{
    json_t *blocks = add_section(member_at(document, "opening"), "The whole job");
    /* The cores of a job that has crashed mostly waited for its end. */
    const json_t *failure = member_at(summary_costliest_run(member_at(summary, "runs")), "failure");
    if (!json_is_object(failure) || g_str_equal(text_at(failure, "cause"), "time-limit"))
        add_waste(blocks, summary);
    return blocks;
}

static void add_totals(json_t *document, const json_t *summary, GPtrArray *by_cost)
{
    const json_t *totals = member_at(summary, "totals");
    add_job_heading(document, member_at(summary, "job"), NULL);
    add_fact(document, 0, text_cell("%s", nouns_in(summary, "runs_total", "run").text));
    add_elapsed(document, totals);
    add_verdict(document, summary);
    add_first_finding(document, summary, by_cost);
    json_t *blocks = add_whole_job(document, summary);
    g_autofree char *words = use_of_cpus(totals);
    json_t *use = add_paragraph(blocks, 0, "%s", words);
    explain(use, "CPU-hours", CPU_HOURS_MEANING);
    explain(use, "busy", BUSY_MEANING);
    if (has_number(totals, "peak_memory_bytes"))
        explain(add_paragraph(blocks, 0, "Peak memory on a node was %s%s.",
                              is_set(totals, "memory_estimated") ? "an estimated " : "",
                              memory_in(totals, "memory_limit_bytes").text),
                "Peak memory", MEMORY_MEANING);
    add_unused_nodes(blocks, summary);
}

/* Returns how many runs the text keeps. */
static guint shorten_text(const json_t *parts, GPtrArray *by_cost)
{
    guint kept = MIN(by_cost->len, by_cost->len > RUNS_ON_FIRST_SCREEN ? RUNS_IN_FULL : G_MAXUINT);
    for (guint i = kept; i < by_cost->len; i++) {
        if (kept < 2 * RUNS_IN_FULL && !has_completed(by_cost->pdata[i]))
            kept++;
        else
            marked(json_array_get(parts, i), PAGE_ONLY);
    }
    return kept;
}

static void add_run_list(json_t *document, const json_t *summary, GPtrArray *by_cost)
{
    static const struct column columns[] = {
        {"Run", .width = 9},
        {"Program", "app", .width = 18},
        {"Ranks", NULL, AS_COUNT, .width = 10},
        {"Elapsed", "elapsed_s", AS_DURATION, .width = 10},
        {"CPU-hours", "allocated_cpu_hours", AS_HOURS, .meaning = CPU_HOURS_MEANING},
        {"Efficiency", NULL, AS_SHARE, .width = 11, .meaning = PARALLEL_MEANING, .bar = "plain"},
        {"Findings", .unit = AS_COUNT},
        {"Outcome", .width = 17},
        {0},
    };
    const json_t *runs = member_at(summary, "runs");
    json_t *blocks = add_section(member_at(document, "opening"), "All runs");
    struct table table = add_table(blocks, ITEM, columns);
    json_int_t cheap_failures = 0;
    for (size_t i = 0; i < rows_in(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        bool has_mpi = json_is_object(member_at(run, "mpi"));
        double parallel = figure_at(run, "efficiency.parallel");
        guint position = 0;
        if (!g_ptr_array_find(by_cost, run, &position))
            continue;
        unsigned marks = page_only_from(RUNS_ON_FIRST_SCREEN, position);
        if (marks && !has_completed(run) && cheap_failures < RUNS_IN_FULL) {
            marks = 0;
            cheap_failures++;
        }
        /* A cell with `run` is a link to it. */
        add_row(table, marks, run,
                CELLS(with_text(text_cell("%s", text_at(run, "id")), "run", text_at(run, "id")),
                      has_mpi ? figure_cell(AS_COUNT, figure_at(run, "ranks")) : no_figure(),
                      has_mpi ? figure_cell(AS_SHARE, parallel) : no_figure(),
                      figure_cell(AS_COUNT, (double)rows_in(member_at(run, "findings"))),
                      text_cell("%s", run_outcome(run).text)));
    }
    json_int_t left = integer_at(summary, "runs_total") - MIN(by_cost->len, RUNS_ON_FIRST_SCREEN) -
                      cheap_failures;
    guint in_full = shorten_text(member_at(document, "runs"), by_cost);
    if (left > 0)
        add_paragraph(blocks, TEXT_ONLY | ITEM, "and %s that cost less",
                      noun_label(left, "run").text);
    if (in_full < by_cost->len)
        add_paragraph(blocks, TEXT_ONLY,
                      "Only %u runs follow in full. `jobprof report --html` has more.", in_full);
}

/* True if one heading can stand for both. */
static bool is_one_run(const json_t *summary, const json_t *run)
{
    double job_s = or_zero(figure_at(summary, "totals.elapsed_s"));
    bool job_failed = g_str_equal(text_at(summary, "job.state"), "FAILED");
    bool run_failed = integer_at(run, "exit_code") || integer_at(run, "signal");
    return integer_at(summary, "runs_total") <= 1 && (run_failed || !job_failed) &&
           job_s < 1.25 * or_zero(figure_at(run, "elapsed_s")) + 2;
}

void add_headings(json_t *document, const json_t *summary, GPtrArray *by_cost)
{
    if (by_cost->len == 1 && is_one_run(summary, by_cost->pdata[0])) {
        add_job_heading(document, member_at(summary, "job"), run_outcome(by_cost->pdata[0]).text);
        add_run_facts(document, by_cost->pdata[0]);
        add_verdict(document, summary);
        move_findings_up(document);
        add_unused_nodes(add_whole_job(document, summary), summary);
        return;
    }
    add_totals(document, summary, by_cost);
    add_run_list(document, summary, by_cost);
    if (!by_cost->len)
        add_paragraph(member_at(document, "blocks"), PAGE_ONLY | NOTICE,
                      "This summary holds no run.");
    for (guint i = 0; i < by_cost->len; i++) {
        const json_t *run = by_cost->pdata[i];
        json_t *part = json_array_get(member_at(document, "runs"), i);
        const char *mark = i == 0 && by_cost->len > 1 ? ", the costliest" : "";
        g_autofree char *in_text = g_strdup_printf("Run %s%s", text_at(run, "id"), mark);
        json_t *title = text_cell("%s: %s%s", text_at(run, "id"), text_at(run, "app"), mark);
        json_t *blocks =
            add_heading(part, with_text(title, "short", in_text), run_outcome(run).text);
        add_run_facts(part, run);
        add_paragraph(blocks, LEAD | APART, "%s", text_at(run, "verdict"));
    }
}

static void add_joined(json_t *blocks, const char *start, const json_t *words, const char *glue)
{
    json_t *paragraph = rows_in(words) ? add_paragraph(blocks, PAGE_ONLY, "%s", start) : NULL;
    for (size_t i = 0; i < rows_in(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        add_words(paragraph, "%s%s", i ? glue : "", word ? word : "");
    }
}

json_t *run_footer(const json_t *run)
{
    json_t *blocks = json_array();
    add_joined(blocks, "Command: ", member_at(run, "arguments"), " ");
    add_joined(blocks, "Recorded by jobprof with --profile-mpi=", member_at(run, "modes"), ",");
    return blocks;
}

void add_unprofiled_job(json_t *document, const json_t *job)
{
    static const struct term reasons[] = {
        {"short", "It ended before the site's `min_seconds`, so no profile was kept.", NULL},
        {"skipped",
         "The site's policy did not profile it. To ask for a profile, add `--profile-mpi=summary` "
         "to srun or sbatch.",
         NULL},
        {"failed", "Profiling it failed. The slurmd log of its nodes may say why.", NULL},
        {"undelivered", "No node has delivered it, so these figures are from Slurm's accounting.",
         NULL},
        {0},
    };
    static const struct column figures[] = {
        {"Nodes", "nodes", .unit = AS_COUNT},
        {"CPUs", "cpus", .unit = AS_COUNT},
        {"Elapsed", "elapsed_s", .unit = AS_DURATION},
        {"CPU-hours", "cpu_hours", AS_HOURS, .meaning = CPU_HOURS_MEANING},
        {0},
    };
    struct term reason = term_for(reasons, text_at(job, "reason"));
    add_job_heading(document, job, NULL);
    json_t *blocks = add_section(member_at(document, "opening"), "This job has no profile");
    add_paragraph(blocks, 0,
                  reason.words == reason.name ? "Its summary could not be used: %s." : "%s",
                  reason.words);
    add_measured_tiles(add_tiles(blocks, 0), job, figures);
}
