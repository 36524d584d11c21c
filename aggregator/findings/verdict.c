/* The verdict is made of the summary's own figures, since a stored summary has nothing else. It is
 * uploaded, so it quotes no text of the user's: no path, no argument and no finding's evidence. */
#include "aggregator/findings/verdict.h"

#include <math.h>

#include "aggregator/aggregator.h"
#include "aggregator/all_runs.h"
#include "aggregator/budget/budget.h"
#include "aggregator/findings/crash.h"
#include "aggregator/findings/findings.h"

/* A job, or one of its runs. */
struct subject {
    const char *noun;
    const json_t *run; /* itself, or the job's costliest */
    double elapsed_s;
    double cpu_hours;
    struct budget budget;
    const json_t *failed; /* the run that has, or NULL */
    bool was_told_to_end; /* by Slurm, which a program may answer with exit(0) */
    json_t *stakes;       /* the CPU-hours at stake, by the id of the finding */
};

/* An exit code is told by itself, unless one of several ranks was first with it. */
static char *first_failure(const json_t *run)
{
    bool is_plain = integer_at(run, "failure.exit_code") && !*text_at(run, "failure.exception") &&
                    (!has_number(run, "failure.rank") || integer_at(run, "ranks") < 2);
    return is_plain ? NULL : failure_words(member_at(run, "failure"), false);
}

/* The ranks that exited with 0 without MPI_Finalize; empty if there are none. */
static const char *unfinalized_ranks(const json_t *run)
{
    const char *ranks = text_at(run, "unfinalized_rank_set");
    return ranks[strspn(ranks, "0123456789,-.")] ? "" : ranks;
}

static void add_cause(GString *text, const struct subject *subject)
{
    g_autofree char *failure = first_failure(subject->failed);
    const char *leavers = unfinalized_ranks(subject->failed);
    if (failure)
        g_string_append_printf(text, ": %s", failure);
    else if (json_object_get(subject->stakes, "deadlock"))
        g_string_append(text, ", in a deadlock");
    else if (json_object_get(subject->stakes, "hang"))
        g_string_append(text, json_is_object(member_at(subject->run, "mpi"))
                                  ? ", with ranks that had long been waiting in MPI"
                                  : ", and had long been nearly idle");
    else if (*leavers && !subject->was_told_to_end)
        g_string_append_printf(text, ": rank%s %s exited with code 0 without calling MPI_Finalize",
                               strpbrk(leavers, ",-") ? "s" : "", leavers);
    g_string_append_c(text, '.');
}

/* What the run did, like "ran out of memory"; empty unless it failed. A run that only lacks some
 * node's data has not failed. */
static struct label failure_of(const json_t *run)
{
    if (json_is_true(member_at(run, "resources.out_of_memory")))
        return label_of("ran out of memory");
    g_autofree char *failure = first_failure(run);
    if (failure)
        return label_of("failed");
    if (integer_at(run, "signal"))
        return label_of("was killed by signal %lld", integer_at(run, "signal"));
    if (integer_at(run, "exit_code"))
        return label_of("failed with exit code %lld", integer_at(run, "exit_code"));
    if (*unfinalized_ranks(run))
        return label_of("ended");
    return label_of("%s", json_array_size(member_at(run, "last_calls")) ? "did not finish" : "");
}

static void add_ending(GString *text, const struct subject *subject, const char *ending)
{
    g_string_append_printf(text, "The %s %s", subject->noun, ending);
    if (subject->elapsed_s > 0)
        g_string_append_printf(text, " after %s", duration_label(subject->elapsed_s).text);
    add_cause(text, subject);
}

/* A script fails because one of its steps has, so the step says more. */
static const json_t *failed_run(const json_t *summary, json_int_t attempt)
{
    const json_t *runs = member_at(summary, "runs");
    const json_t *failed = NULL;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        bool says_less = json_is_object(member_at(failed, "failure")) &&
                         !json_is_object(member_at(run, "failure"));
        if (integer_at(run, "attempt") == attempt && *failure_of(run).text && !says_less)
            failed = run;
    }
    return failed;
}

/* A job that ended well may have had a step that failed on purpose, as a test does. So then only
 * its costliest run counts. */
static bool add_failure_of_job(GString *text, struct subject *job, const json_t *summary,
                               json_int_t attempt)
{
    const char *state = text_at(summary, "job.state");
    const struct slurm_ending *ending = slurm_ending(state);
    bool has_failed = g_str_equal(state, "FAILED");
    const json_t *run = failed_run(summary, attempt);
    if (!has_failed && run != job->run)
        run = NULL;
    job->failed = run;
    job->was_told_to_end = ending;
    if (ending || (has_failed && !run)) {
        add_ending(text, job, ending ? ending->predicate : "failed");
    } else if (run && integer_at(summary, "runs_total") <= 1 && !g_str_equal(state, "COMPLETED")) {
        add_ending(text, job, failure_of(run).text);
    } else if (run) {
        g_string_append_printf(text, "%s %s %s",
                               has_failed && !g_str_equal(failure_of(run).text, "failed")
                                   ? "The job failed: run"
                                   : "Run",
                               text_at(run, "id"), failure_of(run).text);
        add_cause(text, job);
    }
    return text->len > 0;
}

/* The one with most at stake; NULL if there is none. */
static const char *top_finding(json_t *stakes, double *hours)
{
    const char *top = NULL;
    const char *id = NULL;
    json_t *stake = NULL;
    json_object_foreach (stakes, id, stake) {
        if (finding_title(id) && (!top || json_number_value(stake) > *hours)) {
            top = id;
            *hours = json_number_value(stake);
        }
    }
    return top;
}

static enum cause largest_waste(const struct budget *budget)
{
    enum cause largest = CAUSE_IDLE;
    for (enum cause cause = 0; cause < CAUSES; cause++) {
        if (cause_infos[cause].is_waste &&
            budget->seconds[cause] > fmax(budget->seconds[largest], 0))
            largest = cause;
    }
    return largest;
}

static void add_title(GString *text, const char *finding)
{
    const char *title = finding_title(finding);
    g_string_append_printf(text, ": %c%s.", g_ascii_tolower(*title), title + 1);
}

static void suggest_mode(GString *text, const json_t *run, const char *purpose, const char *mode)
{
    if (!run_has_mode(run, mode))
        g_string_append_printf(text, " To see %s, try --profile-mpi=%s.", purpose, mode);
}

static void add_largest_waste(GString *text, const struct subject *subject, enum cause cause)
{
    g_string_append_printf(text, "The largest loss is time spent %s: %s%.0f%% of the cores' time.",
                           cause_infos[cause].words, estimate_mark(&subject->budget, cause),
                           100 * budget_share(&subject->budget, subject->budget.seconds[cause]));
    if (*estimate_mark(&subject->budget, cause))
        g_string_append(text, " To see where, link with what `jobprof link-flags` prints.");
    else if (cause == CAUSE_MPI && !json_array_size(member_at(subject->run, "call_sites")))
        suggest_mode(text, subject->run, "where", "backtrace");
    else
        suggest_mode(text, subject->run, "when", "timeline");
}

static bool lacks_openmp(const json_t *run)
{
    const json_t *missing = member_at(run, "missing");
    bool is_so = false;
    for (size_t i = 0; i < json_array_size(missing); i++)
        is_so |= g_str_equal(text_at(json_array_get(missing, i), "what"), "OpenMP's waits");
    return is_so;
}

/* Spinning in a runtime that could not be profiled looks like computing. */
static bool is_measured(const struct subject *subject)
{
    const struct budget *budget = &subject->budget;
    return !lacks_openmp(subject->run) && !isnan(budget_share(budget, budget->wasted_s)) &&
           !isnan(budget->seconds[CAUSE_MPI]) &&
           !(budget_share(budget, budget->seconds[CAUSE_UNKNOWN]) >= NOTABLE_SHARE);
}

static void add_judgement(GString *text, const struct subject *subject)
{
    const struct budget *budget = &subject->budget;
    double hours = 0;
    const char *finding = top_finding(subject->stakes, &hours);
    double at_stake = subject->cpu_hours > 0 ? fmin(hours / subject->cpu_hours, 1) : 0;
    bool is_long = subject->elapsed_s >= LEAST_SECONDS;
    bool is_wasteful = is_long && budget_share(budget, budget->wasted_s) >= NOTABLE_SHARE;
    enum cause cause = largest_waste(budget);
    /* A finding says more than a cause, unless it explains less than half as much. */
    double unexplained = is_wasteful ? budget_share(budget, budget->seconds[cause]) / 2 : 0;
    if (at_stake >= fmax(unexplained, VISIBLE_SHARE)) {
        g_string_append(text, "Main finding");
        add_title(text, finding);
        g_string_append_printf(text, " Fixing it could save up to %.0f%% of the cores' time.",
                               100 * at_stake);
    } else if (is_wasteful) {
        add_largest_waste(text, subject, cause);
    } else if (finding) {
        g_string_append(text, "No large loss was measured, but there is a finding");
        add_title(text, finding);
    } else if (subject->elapsed_s < LEAST_SECONDS) {
        g_string_append_printf(text,
                               "The %s is too short to judge. Profile one that takes %d s or more.",
                               subject->noun, LEAST_SECONDS);
    } else if (!is_measured(subject)) {
        g_string_append_printf(text,
                               "Too little of the %s was measured to judge it. The report's notes "
                               "on what was not measured say what to try.",
                               subject->noun);
    } else {
        g_string_append_printf(text, "The %s is healthy: no large loss was found.", subject->noun);
        if (!json_array_size(member_at(subject->run, "hotspots")))
            suggest_mode(text, subject->run, "where it computes", "sample");
    }
}

void set_run_verdict(json_t *run)
{
    g_autoptr(json_t) stakes = json_object();
    const json_t *findings = member_at(run, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (!is_finding_of_job(text_at(finding, "id")))
            json_object_set(stakes, text_at(finding, "id"),
                            member_at(finding, "cpu_hours_at_stake"));
    }
    struct subject subject = {.noun = "run",
                              .run = run,
                              .failed = run,
                              .elapsed_s = figure_at(run, "elapsed_s"),
                              .cpu_hours = figure_at(run, "allocated_cpu_hours"),
                              .budget = budget_read(run),
                              .stakes = stakes};
    g_autoptr(GString) text = g_string_new(NULL);
    if (*failure_of(run).text)
        add_ending(text, &subject, failure_of(run).text);
    else
        add_judgement(text, &subject);
    json_object_set_new(run, "verdict", summary_text(text->str));
}

void set_job_verdict(json_t *summary)
{
    g_autoptr(json_t) all_runs = all_runs_of(summary);
    struct subject subject = {.noun = "job",
                              .run = summary_costliest_run(member_at(summary, "runs")),
                              .elapsed_s = figure_at(summary, "totals.elapsed_s"),
                              .cpu_hours = figure_at(summary, "totals.allocated_cpu_hours"),
                              .budget = budget_read(summary),
                              .stakes = member_at(all_runs, "findings")};
    g_autoptr(GString) text = g_string_new(NULL);
    if (!add_failure_of_job(text, &subject, summary, integer_at(all_runs, "last_attempt")))
        add_judgement(text, &subject);
    json_object_set_new(summary, "verdict", summary_text(text->str));
}

static void complete_finding(json_t *finding, const json_t *run, const json_t *totals)
{
    const char *id = text_at(finding, "id");
    const char *title = finding_title(id);
    json_object_set_new(finding, "title", summary_text(title ? title : id));
    if (json_object_get(finding, "share"))
        return;
    double hours = figure_at(is_finding_of_job(id) ? totals : run, "allocated_cpu_hours");
    double share = hours > 0 ? bounded_at(finding, "cpu_hours_at_stake", hours) / hours : NAN;
    json_object_set_new(finding, "share", measured(share));
    json_object_set_new(finding, "place", json_null());
}

static void complete_run(json_t *run, const json_t *totals)
{
    const json_t *findings = member_at(run, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        complete_finding(json_array_get(findings, i), run, totals);
    set_run_verdict(run);
}

json_t *summary_complete(json_t *summary)
{
    if (!summary)
        return NULL;
    budget_derive(summary);
    if (json_is_string(member_at(summary, "verdict")))
        return summary;
    const json_t *runs = member_at(summary, "runs");
    for (size_t i = 0; i < MIN(json_array_size(runs), MAX_RUNS_IN_SUMMARY); i++)
        complete_run(json_array_get(runs, i), member_at(summary, "totals"));
    set_job_verdict(summary);
    return summary;
}
