#include "common/text.h"
#include "reports/diff/times.h"
#include "reports/diff/verdict.h"

/* Most findings need a run this long. */
#define FINDINGS_SECONDS 4

G_GNUC_PRINTF(3, 4) static void add(json_t *caveats, const char *id, const char *format, ...)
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
    if (isnan(rank_count(run)) && !isnan(rank_count(sides[!side].run)))
        add(caveats, "no-mpi", "%s: no MPI calls were seen in %s.", lead, name);
    else if (figure_at(run, "mpi.worlds") > 1)
        add(caveats, "one-rank-worlds", "%s: %s ran as %s, each for itself.", lead, name,
            noun_label(json_integer_value(member_at(run, "mpi.worlds")), "one-rank world").text);
    else if (!isnan(rank_count(run)) && isnan(figure_at(run, "efficiency.parallel")))
        add(caveats, "partly-measured", "%s: not all of %s's calls are on record.", lead, name);
}

static void add_for_side(json_t *caveats, const json_t *diff, const struct side sides[2], int side)
{
    const json_t *run = sides[side].run;
    const json_t *summary = sides[side].summary;
    const char *name = side_names[side];
    add_why_no_breakdown(caveats, sides, side);
    if (json_is_array(json_object_get(diff, "breakdown")) && has_overlapping_calls(run))
        add(caveats, "overlapping-calls",
            "In %s, threads of a rank were in MPI at once. Its functions' parts are scaled down to "
            "add up.",
            name);
    if (integer_at(run, "attempt") > 0)
        add(caveats, "requeued", "%s was requeued, and may have gone on from a checkpoint.", name);
    if (integer_at(summary, "runs_total") > (json_int_t)json_array_size(member_at(summary, "runs")))
        add(caveats, "runs-left-out",
            "%s's summary has only its costliest runs, so they may be paired wrongly.", name);
    if (!json_object_get(run, "resources"))
        add(caveats, "earlier-release",
            "%s was profiled by an earlier jobprof, without findings, memory, I/O or counters.",
            name);
    bool lacks_findings =
        json_array_size(member_at(diff, side == A ? "findings.came" : "findings.went"));
    if (lacks_findings && (number_at(run, "elapsed_s") < FINDINGS_SECONDS ||
                           !json_is_true(json_object_get(run, "complete"))))
        add(caveats, "few-findings",
            "%s is too short or incomplete for most findings, so it may have %s's faults too.",
            name, side_names[!side]);
    if (!json_array_size(json_object_get(run, "call_sites")) && !isnan(rank_count(run)) &&
        json_array_size(json_object_get(sides[!side].run, "call_sites")))
        add(caveats, "no-call-sites", "%s has no call sites; --profile-mpi=backtrace records them.",
            name);
}

json_t *diff_caveats(const json_t *diff, const struct side sides[2])
{
    json_t *caveats = json_array();
    if (g_str_equal(text_at(diff, "change"), "identical"))
        return caveats;
    g_autofree char *a = text_fitted(text_at(sides[A].run, "app"), 40);
    g_autofree char *b = text_fitted(text_at(sides[B].run, "app"), 40);
    if (!g_str_equal(text_at(sides[A].run, "app"), text_at(sides[B].run, "app")))
        add(caveats, "different-programs",
            "These are different programs, %s and %s, which may not do the same work.", a, b);
    for (int side = A; side <= B; side++)
        add_for_side(caveats, diff, sides, side);
    return caveats;
}
