"use strict";
/* What the report lacks, and why. */

/** @param {Json} run @param {Json} summary */
function missingSection(run, summary) {
    /** @type {Map<string, string[]>} */
    const causes = new Map();
    for (const entry of [...objectsOf(run.missing), ...objectsOf(summary.missing)]) {
        const why = textOf(entry.why);
        const cause = `${why && `The cause: ${why}. `}${textOf(entry.remedy)}`;
        causes.set(cause, causes.get(cause) ?? []).get(cause)?.push(textOf(entry.what));
    }
    return !causes.size ? null : html("dl.gaps", [...causes].slice(0, MOST_ROWS).flatMap(
        ([cause, things]) => [html("dt", things.join(", ")), html("dd", withCode(cause))]));
}

/** @param {Json} run @param {Json} summary */
function cutSection(run, summary) {
    const names = new Map([["per_node", "nodes"], ["rank_bins", "each rank's time"],
        ["matrix", "heat map"], ["stack", "call sites' stacks"], ["gpus", "GPUs"],
        ["hotspots", "hottest functions"], ["lines", "hottest lines"], ["flame", "flame graph"],
        ["counts", "count matrices"], ["timings", "late arrivals"]]);
    const cuts = objectsOf(summary.cut).filter(cut => !cut.run || cut.run === run.id);
    return !cuts.length ? null : html("div", sortableTable([
        textColumn("List", cut =>
            names.get(textOf(cut.what)) ?? textOf(cut.what).replace("_", " ")),
        textColumn("Of", cut => cut.run ? "this run" : "the job"),
        figureColumn("Kept", "kept", countLabel),
        figureColumn("In all", "total", countLabel),
    ], cuts), note("These were cut to keep the report small; totals still cover all.",
        "`jobprof export` has any run's figures whole."));
}
