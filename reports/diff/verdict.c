/* A diff's verdict, and the caveats that go with it. */
#include "common/text.h"
#include "formats/budget.h"
#include "reports/diff/members.h"

/* Less than these is not offered as a cause. */
#define NOTABLE_POINTS 0.05
#define NOTABLE_FACTOR 1.2
#define NOTABLE_PROCESSOR_FACTOR 1.1

#define PLACE_COLUMNS 60

static bool is_same_run(const json_t *diff, const struct side sides[2])
{
    return json_equal(member_at(diff, "a.id"), member_at(diff, "b.id")) &&
           json_equal(member_at(diff, "a.cluster"), member_at(diff, "b.cluster")) &&
           json_equal((json_t *)sides[A].run, (json_t *)sides[B].run);
}

static const char *kind_of_change(const json_t *diff, const struct side sides[2])
{
    double a_s = figure_at(diff, "elapsed_s.a");
    double b_s = figure_at(diff, "elapsed_s.b");
    if (is_same_run(diff, sides))
        return "identical";
    if (!ended_well(sides[A].run) || !ended_well(sides[B].run) || !(a_s > 0 && b_s > 0))
        return "unknown";
    if (is_within_noise(a_s, b_s))
        return "within-noise";
    return b_s > a_s ? "slower" : "faster";
}

/* Like " on rank 1, in update at halo.c:88", as far as that is known. */
static void add_failure_place(GString *text, const json_t *failure)
{
    g_autofree char *function = text_fitted(text_at(failure, "place.function"), PLACE_COLUMNS);
    g_autofree char *file = g_path_get_basename(text_at(failure, "place.file"));
    if (has_number(failure, "rank"))
        g_string_append_printf(text, " on rank %lld", integer_at(failure, "rank"));
    if (*function)
        g_string_append_printf(text, ", in %s", function);
    if (*text_at(failure, "place.file") && integer_at(failure, "place.line") > 0)
        g_string_append_printf(text, " at %s:%lld", file, integer_at(failure, "place.line"));
}

static void add_bad_ending(GString *text, const json_t *run)
{
    g_string_append_printf(text, "ended badly (%s", run_outcome(run).text);
    add_failure_place(text, member_at(run, "failure"));
    g_string_append_printf(text, ") after %s", duration_label(figure_at(run, "elapsed_s")).text);
}

static void add_ending(GString *text, const struct side sides[2], int side)
{
    const json_t *run = sides[side].run;
    struct label elapsed = duration_label(figure_at(run, "elapsed_s"));
    struct label outcome = run_outcome(run);
    const char *state = text_at(json_object_get(sides[side].summary, "job"), "state");
    g_string_append_printf(text, "%s ", side_names[side]);
    if (!(figure_at(run, "elapsed_s") > 0))
        g_string_append(text, "has no recorded time");
    else if (ended_well(run))
        g_string_append_printf(text, "completed in %s", elapsed.text);
    else if (g_str_equal(state, "TIMEOUT") && !is_set(run, "complete"))
        g_string_append_printf(text, "reached its time limit after %s", elapsed.text);
    else if (g_str_equal(outcome.text, "incomplete"))
        g_string_append_printf(text, "is incomplete, with %s recorded", elapsed.text);
    else
        add_bad_ending(text, run);
}

static void add_endings(GString *text, const struct side sides[2])
{
    add_ending(text, sides, B);
    add_ending(g_string_append(text, ", and "), sides, A);
    g_string_append(text, ", so their times do not say which is faster.");
}

static const json_t *function_row(const json_t *diff, const char *name)
{
    const json_t *rows = json_object_get(diff, "functions");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (g_str_equal(text_at(json_array_get(rows, i), "function"), name))
            return json_array_get(rows, i);
    }
    return NULL;
}

static bool is_waiting(const json_t *diff, const json_t *part)
{
    const char *group = text_at(function_row(diff, text_at(part, "function")), "group");
    return g_str_equal(group, "collective") || g_str_equal(group, "completion");
}

static void add_part_words(GString *text, const json_t *diff, const json_t *part)
{
    const char *kind = text_at(part, "part");
    if (g_str_equal(kind, "mpi"))
        g_string_append_printf(text, "%sin %s", is_waiting(diff, part) ? "waiting " : "",
                               text_at(part, "function"));
    else if (g_str_equal(kind, "finalize-wait"))
        g_string_append(text, "waiting for the last rank to finish");
    else
        g_string_append(text, "start-up in MPI_Init");
}

void add_culprit_words(GString *text, const json_t *diff, const struct culprit *culprit)
{
    static const char *const words[CAUSES] = {
        [CAUSE_MPI] = "time in MPI",
        [CAUSE_GPU_WAIT] = "waiting for a GPU",
        [CAUSE_BLOCKED] = "time asleep on a lock, pipe, socket or timer",
        [CAUSE_IDLE] = "time for which cores were idle",
        [CAUSE_UNKNOWN] = "time that was not measured",
    };
    enum cause cause = culprit->cause;
    g_string_append(text, words[cause] ? words[cause] : cause_infos[cause].words);
    if (cause == CAUSE_IDLE && !cause_row(diff, CAUSE_IO_WAIT))
        g_string_append(text, " or waited (for files, for example)");
    if (!culprit->part)
        return;
    if (is_mostly_one_part(culprit))
        g_string_append(text, ", mostly ");
    else
        g_string_append_printf(text, ", summed over its calls; the largest part, %s, is ",
                               duration_label(culprit->part_s).text);
    add_part_words(text, diff, culprit->part);
}

/* An efficiency that moved against the time explains nothing. `sign` is 1 if B is slower. */
static bool add_share_cause(GString *text, const json_t *diff, const char *key, const char *name,
                            int sign)
{
    const json_t *pair = json_object_get(json_object_get(diff, "figures"), key);
    if (!(-sign * change_of(pair) >= NOTABLE_POINTS))
        return false;
    g_string_append_printf(text, "; %s %s from %s to %s", name, sign > 0 ? "fell" : "rose",
                           worded_in(AS_SHARE, pair, "a").text,
                           worded_in(AS_SHARE, pair, "b").text);
    return true;
}

static void add_processor_cause(GString *text, const json_t *diff, const char *key,
                                const char *name, const char *unit, int sign)
{
    const json_t *pair = json_object_get(json_object_get(diff, "figures"), key);
    if (pow(figure_at(pair, "a") / figure_at(pair, "b"), sign) >= NOTABLE_PROCESSOR_FACTOR)
        g_string_append_printf(text, "; %s %s from %.2f to %.2f%s", name,
                               sign > 0 ? "fell" : "rose", figure_at(pair, "a"),
                               figure_at(pair, "b"), unit);
}

static void add_processor_causes(GString *text, const json_t *diff, int sign)
{
    add_processor_cause(text, diff, "ipc", "instructions per cycle", "", sign);
    add_processor_cause(text, diff, "frequency_ghz", "the CPUs' frequency", " GHz", sign);
}

static bool add_calls_cause(GString *text, const json_t *row, const char *key, const char *noun,
                            const struct side sides[2], int sign)
{
    int slower = sign > 0 ? B : A;
    const json_t *pair = json_object_get(row, key);
    double more = figure_at(pair, side_keys[slower]) / rank_count(sides[slower].run);
    double fewer = figure_at(pair, side_keys[!slower]) / rank_count(sides[!slower].run);
    if (!(more > 0 && more >= NOTABLE_FACTOR * fewer))
        return false;
    if (fewer > 0)
        g_string_append_printf(text, ", where each rank of %s has %s as many %s",
                               side_names[slower], factor_label(more / fewer).text, noun);
    else
        g_string_append_printf(text, ", where %s has no %s", side_names[!slower], noun);
    return true;
}

static void add_mpi_causes(GString *text, const json_t *diff, const struct culprit *culprit,
                           const struct side sides[2], int sign)
{
    const json_t *part = is_mostly_one_part(culprit) ? culprit->part : NULL;
    const json_t *row = function_row(diff, text_at(part, "function"));
    if (part && row && !add_calls_cause(text, row, "calls", "calls", sides, sign))
        add_calls_cause(text, row, "bytes_sent", "bytes to send", sides, sign);
    bool is_of_efficiency = !g_str_equal(text_at(part, "part"), "start-up") &&
                            sign * change_of(member_at(diff, "figures.parallel")) < 0;
    if (is_of_efficiency && !add_share_cause(text, diff, "load_balance", "load balance", sign))
        add_share_cause(text, diff, "communication", "communication efficiency", sign);
}

/* Names the cause, and what else has moved with it. */
static void add_culprit_and_causes(GString *text, const json_t *diff, const struct culprit *culprit,
                                   const struct side sides[2], int sign)
{
    add_culprit_words(text, diff, culprit);
    if (culprit->cause == CAUSE_COMPUTE)
        add_processor_causes(text, diff, sign);
    else if (culprit->cause == CAUSE_MPI)
        add_mpi_causes(text, diff, culprit, sides, sign);
    g_string_append_c(text, '.');
}

static void explain_change(GString *text, const json_t *diff, const struct side sides[2])
{
    double change_s = change_of(json_object_get(diff, "elapsed_s"));
    int sign = change_s > 0 ? 1 : -1;
    struct culprit culprit = find_culprit(diff, measure_of_change(sign));
    if (culprit.cause == CAUSES)
        return;
    g_string_append_printf(text, " %s of the difference is %s",
                           culprit.seconds > fabs(change_s) / 2 ? "Most" : "The largest part",
                           sign > 0 ? "" : "less ");
    add_culprit_and_causes(text, diff, &culprit, sides, sign);
}

/* A program that runs for a set time gets less done in it, and more ranks may gain nothing. */
static void explain_same_time(GString *text, const json_t *diff, const struct side sides[2])
{
    int sign = change_of(member_at(cause_row(diff, CAUSE_COMPUTE), "time_s")) < 0 ? 1 : -1;
    struct culprit culprit = find_culprit(diff, measure_of_change(sign));
    if (!(culprit.seconds >
          MAX(2 * NOISE_SHARE * figure_at(diff, "elapsed_s.a"), 2 * NOISE_SECONDS))) {
        g_string_append(text, " Two runs of the same job can differ by that much.");
        return;
    }
    g_string_append_printf(text, " But B had %s %s ", duration_label(culprit.seconds).text,
                           sign > 0 ? "more" : "less");
    add_culprit_and_causes(text, diff, &culprit, sides, sign);
}

static void add_comparison(GString *text, const json_t *diff, const char *change,
                           const struct side sides[2])
{
    double a_s = figure_at(diff, "elapsed_s.a");
    double b_s = figure_at(diff, "elapsed_s.b");
    bool is_noise = g_str_equal(change, "within-noise");
    if (is_noise)
        g_string_append(text, "B took about as long as A");
    else
        g_string_append_printf(text, "B was %s %s than A",
                               factor_label(MAX(a_s, b_s) / MIN(a_s, b_s)).text, change);
    if (json_is_object(json_object_get(diff, "scaling")))
        g_string_append_printf(text, ", with %s in place of %s",
                               noun_label(integer_at(sides[B].run, "ranks"), "rank").text,
                               count_label(integer_at(sides[A].run, "ranks")).text);
    g_string_append_printf(text, ": %s against %s.", duration_label(b_s).text,
                           duration_label(a_s).text);
    if (is_noise)
        explain_same_time(text, diff, sides);
    else
        explain_change(text, diff, sides);
}

void set_verdict(json_t *diff, const struct side sides[2])
{
    const char *change = kind_of_change(diff, sides);
    g_autoptr(GString) text = g_string_new(NULL);
    if (g_str_equal(change, "identical"))
        g_string_append(text, "A and B are the same run, so nothing differs.");
    else if (g_str_equal(change, "unknown"))
        add_endings(text, sides);
    else
        add_comparison(text, diff, change, sides);
    json_object_set_new(diff, "change", json_string(change));
    json_object_set_new(diff, "verdict", summary_text(text->str));
}

G_GNUC_PRINTF(3, 4) static void add_caveat(json_t *caveats, const char *id, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(caveats, json_pack("{s:s, s:o}", "id", id, "text", summary_text(text)));
}

static void add_why_no_breakdown(json_t *caveats, const struct side sides[2], int side)
{
    const json_t *run = sides[side].run;
    const char *name = side_names[side];
    const char *lead = "The time is not broken down";
    if (is_set(run, "budget.mpi_estimated"))
        add_caveat(caveats, "no-mpi", "%s: %s's time in MPI is only estimated, from samples.", lead,
                   name);
    else if (isnan(rank_count(run)) && !isnan(rank_count(sides[!side].run)))
        add_caveat(caveats, "no-mpi", "%s: no MPI calls were seen in %s.", lead, name);
    else if (figure_at(run, "mpi.worlds") > 1)
        add_caveat(caveats, "one-rank-worlds", "%s: %s ran as %s separate one-rank copies.", lead,
                   name, worded_in(AS_COUNT, run, "mpi.worlds").text);
    else if (is_partly_measured(run))
        add_caveat(caveats, "partly-measured", "%s: not all of %s's calls were recorded.", lead,
                   name);
}

static void add_unfinished(json_t *caveats, const struct side sides[2], int side)
{
    const char *name = side_names[side];
    const char *state = text_at(sides[side].summary, "job.state");
    const struct slurm_ending *ending = slurm_ending(state);
    if (!ended_well(sides[side].run))
        add_caveat(caveats, "unfinished",
                   "%s may not have done all its work, so a smaller figure of %s's is no gain.",
                   name, name);
    else if (ending || g_str_equal(state, "FAILED"))
        add_caveat(caveats, "job-unfinished",
                   "This run of %s completed, but its job %s, so the whole jobs' times do not say "
                   "which is faster.",
                   name, ending ? ending->predicate : "failed");
}

static void add_for_side(json_t *caveats, const json_t *diff, const struct side sides[2], int side)
{
    const json_t *run = sides[side].run;
    const json_t *summary = sides[side].summary;
    const char *name = side_names[side];
    add_unfinished(caveats, sides, side);
    add_why_no_breakdown(caveats, sides, side);
    if (json_is_array(json_object_get(diff, "breakdown")) && has_overlapping_calls(run))
        add_caveat(caveats, "overlapping-calls",
                   "In %s, threads of a rank were in MPI at once. The functions' times are scaled "
                   "down so that they add up.",
                   name);
    if (integer_at(run, "attempt") > 0)
        add_caveat(caveats, "requeued", "%s was requeued, and may have gone on from a checkpoint.",
                   name);
    if (integer_at(summary, "runs_total") > (json_int_t)json_array_size(member_at(summary, "runs")))
        add_caveat(caveats, "runs-left-out",
                   "%s's summary has only its costliest runs, so they may be paired wrongly.",
                   name);
    if (!json_object_get(run, "resources"))
        add_caveat(
            caveats, "earlier-release",
            "%s was profiled by an earlier jobprof, without findings, memory, I/O or counters.",
            name);
    bool lacks_findings =
        json_array_size(member_at(diff, side == A ? "findings.came" : "findings.went"));
    if (lacks_findings && (figure_at(run, "elapsed_s") < LEAST_SECONDS || !is_set(run, "complete")))
        add_caveat(
            caveats, "few-findings",
            "%s is too short or incomplete for most findings, so it may have %s's faults too.",
            name, side_names[!side]);
    if (!json_array_size(json_object_get(run, "call_sites")) && !isnan(rank_count(run)) &&
        json_array_size(json_object_get(sides[!side].run, "call_sites")))
        add_caveat(caveats, "no-call-sites",
                   "%s has no call sites; --profile-mpi=backtrace records them.", name);
}

json_t *diff_caveats(const json_t *diff, const struct side sides[2])
{
    json_t *caveats = json_array();
    if (g_str_equal(text_at(diff, "change"), "identical"))
        return caveats;
    g_autofree char *a = text_fitted(text_at(sides[A].run, "app"), 40);
    g_autofree char *b = text_fitted(text_at(sides[B].run, "app"), 40);
    if (!g_str_equal(text_at(sides[A].run, "app"), text_at(sides[B].run, "app")))
        add_caveat(caveats, "different-programs",
                   "These are different programs, %s and %s, which may not do the same work.", a,
                   b);
    for (int side = A; side <= B; side++)
        add_for_side(caveats, diff, sides, side);
    return caveats;
}
