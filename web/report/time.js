"use strict";
/* Where the time went: by kind of call, by MPI function, and by call site. */

const ESTIMATE_NOTE = "A time with ~ is estimated from a sample of the calls.";

/** @param {Json} row */
function isEstimate(row) {
    return row.time_estimated === true;
}

/** @param {string} title @param {string} key @param {Label} label @param {string} meaning */
function sampledColumn(title, key, label, meaning) {
    return figureColumn(title, key, label,
        {meaning, cell: row => (isEstimate(row) && row[key] ? "~" : "") + label(row[key])});
}

/** Calls, time, and the share of the MPI time.
 * @param {Json} mpi */
function costColumns(mpi) {
    const total = sumOf(workingFunctions(mpi).map(one => one.time_s));
    const setup = new Set(namedOf(mpi.functions).filter(one => one.group === "setup")
        .map(one => one.name));
    /** @param {Json} row */
    const share = row => setup.has(row.function ?? row.name) ? null : ratioOf(row.time_s, total);
    return [
        figureColumn("Calls", "calls", countLabel),
        sampledColumn("Time", "time_s", secondsLabel, MEANINGS.time),
        shareColumn("Share", share, "mpi", {meaning: MEANINGS.share}, "-"),
    ];
}

/** @param {string} title @param {string} key */
function trafficColumn(title, key) {
    return figureColumn(title, key, trafficLabel, {meaning: MEANINGS.bytes});
}

/** @param {Json} run @param {Json} mpi */
function timeByKind(run, mpi) {
    const functions = workingFunctions(mpi);
    const parallel = figureOf(memberOf(run.efficiency, "parallel"));
    const kinds = [
        {name: term("Compute", MEANINGS.compute), kind: "compute",
            estimated: memberOf(run.efficiency, "estimated") === true,
            time: (parallel ?? 0) * sumOf([mpi.span_s]) * sumOf([run.ranks])},
        ...[...GROUPS].map(([group, words]) => {
            const members = functions.filter(one => one.group === group);
            return {name: term(...words), kind: "mpi", estimated: members.some(isEstimate),
                time: sumOf(members.map(one => one.time_s))};
        }),
        {name: run.complete === true
            ? term("Done early", "Ranks that had finished, and waited for the last one.")
            : term("Ended early", "Ranks that had finished or been killed before the last one."),
        kind: "mpi", estimated: false, time: sumOf([mpi.finalize_wait_s])},
    ].filter(one => one.time > 0).sort((one, other) => other.time - one.time);
    return barList(kinds.map(one => ({
        name: one.name,
        segments: [[one.kind, one.time / kinds[0].time]],
        figure: (one.estimated ? "~" : "") + secondsLabel(one.time),
    })));
}

/** @param {Json} mpi @param {string} title @param {Json[]} rows @param {Column[]} traffic */
function functionTable(mpi, title, rows, traffic) {
    return rows.length > 0 && sortableTable([
        textColumn(title, row => row.name, {cell: row => withTooltip(
            html("span.symbol", textOf(row.name)),
            GROUPS.get(textOf(row.group))?.join(": ") ?? "An MPI function.")}),
        ...costColumns(mpi),
        ...traffic,
        sampledColumn("Over 0.5 ms", "long_calls", countLabel, MEANINGS.longCalls),
        sampledColumn("Time past 0.5 ms", "long_time_s",
            time => time === 0 ? "-" : secondsLabel(time), MEANINGS.longTime),
    ], rows);
}

/** @param {Json[]} functions */
function trafficTotals(functions) {
    const [sent, received, written, read] = ["sent", "received", "written", "read"]
        .map(kind => sumOf(functions.map(one => one[`bytes_${kind}`])));
    const label = labelOf(bytes => bytes ? bytesLabel(bytes) : "nothing");
    return [
        sent + received > 0 && `In all, MPI sent ${label(sent)} and received ${label(received)}.`,
        written + read > 0 && `In all, MPI-IO wrote ${label(written)} and read ${label(read)}.`,
    ];
}

/** @param {Json} run */
function timeSection(run) {
    const mpi = objectOf(run.mpi);
    const functions = namedOf(mpi.functions);
    return !run.mpi ? null : html("div",
        timeByKind(run, mpi),
        functionTable(mpi, "MPI function", functions.filter(one => one.group !== "file"),
            [trafficColumn("Sent", "bytes_sent"), trafficColumn("Received", "bytes_received")]),
        functionTable(mpi, "MPI-IO function", functions.filter(one => one.group === "file"),
            [trafficColumn("Written", "bytes_written"), trafficColumn("Read", "bytes_read")]),
        note(`Summed over ranks${textOf(mpi.library) && `, with ${mpi.library}`}.`,
            ...trafficTotals(functions), functions.some(isEstimate) && ESTIMATE_NOTE));
}

/** @param {Json} frame */
function frameName(frame) {
    const module = textOf(frame.module);
    return textOf(frame.caller) ||
        (module ? `${module}+${textOf(frame.offset)}` : "an unknown place");
}

/** @param {Json} frame */
function framePlace(frame) {
    if (textOf(frame.file))
        return textOf(frame.file) + (figureOf(frame.line) ? `:${frame.line}` : "");
    return textOf(frame.caller) && frameName({...frame, caller: null});
}

/** @param {Json} site */
function siteCell(site) {
    const mostFrames = 64;
    /** @param {Json} frame @param {string} place */
    const describe = (frame, place) =>
        [html("span.symbol", frameName(frame)), " ", html("span.place", place)];
    const stack = objectsOf(site.stack).slice(0, mostFrames);
    const place = framePlace(site);
    const share = figureOf(site.stack_share);
    return html("details", html("summary", describe(site, place.slice(place.lastIndexOf("/") + 1))),
        html("ul.stack", html("li", describe(site, place)),
            stack.map(frame => html("li", "from ", describe(frame, framePlace(frame))))),
        note(stack.length > 0 && (share === null ? "This is the stack of a first call."
            : `${shareLabel(share)} of this site's time had this stack.`)));
}

/** @param {Json} run */
function callSitesSection(run) {
    const sites = objectsOf(run.call_sites).map(site => /** @type {Json} */ ({...site,
        out: site.bytes_written || site.bytes_sent, in: site.bytes_read || site.bytes_received}));
    if (!sites.length)
        return run.mpi ? modeHint(run, "backtrace", "the lines that call MPI") : null;
    return html("div", sortableTable([
        textColumn("Called from", frameName, {cell: siteCell,
            meaning: "The place in the program that made the calls. Open it for its callers."}),
        textColumn("MPI function", site => site.function,
            {cell: site => html("span.symbol", textOf(site.function))}),
        ...costColumns(objectOf(run.mpi)),
        trafficColumn("Bytes out", "out"),
        trafficColumn("Bytes in", "in"),
        figureColumn("Ranks", "ranks", countLabel, {meaning: "How many ranks called from here."}),
    ], sites), note(sites.some(isEstimate) && ESTIMATE_NOTE,
        sites.some(site => !site.file) &&
            "Files and lines need a program compiled with `-g`, and are not uploaded."));
}
