"use strict";
/* Collective calls one by one: who came late, and the count matrices. */

const MOST_HEAT_MAP_BINS = 32;

const SHAPES = new Map([
    ["dense", "Most ranks send to most others."],
    ["sparse", "At most half of the routes from one rank to another are used."],
    ["one-to-many", "One rank, or a few, send to many."],
    ["many-to-one", "Many ranks send to one, or a few."],
    ["local", "No rank sends to another."],
]);

/** @param {Json} run */
function hasCollectives(run) {
    return namedOf(objectOf(run.mpi).functions).some(one => one.group === "collective");
}

/** @param {Json} collectives */
function narrowingNotes(collectives) {
    const [first, last] = [figureOf(collectives.first_call), figureOf(collectives.last_call)];
    const call = figureOf(memberOf(collectives.stopped, "call"));
    return [
        last !== null && `Only calls ${first ?? 0} to ${last} of each collective were kept.`,
        last === null && Boolean(first) && `Each collective's calls were kept from ${first} on.`,
        collectives.filtered === true && "Only what --profile-mpi-filter chose was kept.",
        call !== null && `The detail stops at call ${countLabel(call)} of ` +
            `${textOf(memberOf(collectives.stopped, "function"))}.`,
    ];
}

/** @param {string} title */
function functionColumn(title) {
    return textColumn(title, row => row.function,
        {cell: row => html("span.symbol", textOf(row.function))});
}

function calledFromColumn() {
    /** @param {Json} entry */
    const where = entry => entry.site ? frameName(objectOf(entry.site)) : "-";
    /** @param {Json} entry */
    const line = entry => (framePlace(objectOf(entry.site)) || "").replace(/.*\//, "");
    return textColumn("Called from", where, {cell: entry =>
        [html("span.symbol", where(entry)), " ", html("span.place", line(entry))]});
}

/** @param {Json[]} entries */
function lateRanksTable(entries) {
    return entries.length > 0 && sortableTable([
        figureColumn("Late rank", "rank", rankLabel),
        textColumn("Node", entry => entry.node),
        functionColumn("To"),
        calledFromColumn(),
        figureColumn("Calls", "calls", countLabel),
        figureColumn("Times late", "late_calls", countLabel,
            {meaning: "How many of them it entered well after the middle rank."}),
        figureColumn("Usually by", "late_s", secondsLabel,
            {meaning: "The median of those delays."}),
        figureColumn("Others waited", "wait_caused_s", secondsLabel,
            {meaning: "The waiting that it caused, added up over the other ranks."}),
    ], entries, 6);
}

/** @param {Json} run */
function lateArrivalsSection(run) {
    const collectives = objectOf(run.collectives);
    const timings = objectOf(collectives.timings);
    if (!collectives.timings)
        return !hasCollectives(run) ? null
            : modeHint(run, "timings", "who comes late to collective calls");
    return html("div", sortableTable([
        functionColumn("Collective"),
        figureColumn("Calls", "calls", countLabel,
            {meaning: "A call counts once, however many ranks make it."}),
        figureColumn("Time", "time_s", secondsLabel, {meaning: MEANINGS.time}),
        figureColumn("Waiting", "wait_s", secondsLabel,
            {meaning: "From a rank's entry into the call until the last rank's."}),
        shareColumn("Of the time", row => ratioOf(row.wait_s, row.time_s), "mpi"),
        figureColumn("The rest", "rest_s", secondsLabel,
            {meaning: "Mostly the exchange itself."}),
    ], objectsOf(timings.functions)), lateRanksTable(objectsOf(timings.late_ranks)),
    note(Boolean(figureOf(timings.clock_error_s)) &&
        `The nodes' clocks were aligned to within about ${secondsLabel(timings.clock_error_s)}.`,
    "`jobprof export --format=arrivals` has each call.", ...narrowingNotes(collectives)));
}

/** @param {Json} pattern */
function patternName(pattern) {
    return `${textOf(pattern.function)}, matrix ${rankLabel(pattern.communicator)}.` +
        rankLabel(pattern.pattern);
}

/** @param {Json} pattern */
function patternView(pattern) {
    const matrix = objectOf(pattern.matrix);
    const size = Math.min(listOf(matrix.bytes).length, MOST_HEAT_MAP_BINS);
    const indexes = Array.from({length: size}, (_, index) => index);
    const bytes = indexes.map(y => indexes.map(x => figureOf(listOf(listOf(matrix.bytes)[y])[x])));
    const names = indexes.map(index => binRanks(pattern, matrix, index));
    const isSmall = size <= MOST_RANK_BARS;
    const ticks = isSmall ? names : ["0", names[size - 1].replace(/.*-/, "")];
    return html(isSmall ? "div.matrix.small" : "div.matrix",
        heatMap({title: `Bytes in a call of ${patternName(pattern)}`, x: ticks, y: ticks}, bytes,
            bytesLabel, (x, y) => [`From ${ranksLabel(names[y])} to ${ranksLabel(names[x])}`,
                `${bytesLabel(bytes[y][x])} in each call`]),
        note("Senders go down, and receivers across, in the communicator's order. In the world",
            `they are ${ranksLabel(textOf(pattern.rank_set))}.`));
}

/** @param {Json[]} patterns */
function patternTable(patterns) {
    /** @param {Json} pattern */
    const eachCall = pattern => ratioOf(pattern.bytes, pattern.calls);
    return sortableTable([
        textColumn("Matrix", patternName, {cell: one => html("span.symbol", patternName(one)),
            meaning: "Who sends how much to whom in a call. Its numbers are its communicator's " +
                "and its own."}),
        figureColumn("Ranks", "ranks", countLabel),
        textColumn("Shape", one => one.shape, {cell: one =>
            term(textOf(one.shape), SHAPES.get(textOf(one.shape)) ?? "")}),
        figureColumn("Calls", "calls", countLabel),
        figureColumn("Of calls", "call_share", shareLabel),
        sampledColumn("Time", "time_s", secondsLabel, MEANINGS.time),
        shareColumn("Of time", one => figureOf(one.time_share), "mpi"),
        figureColumn("Zeros", "sparsity", shareLabel, {meaning: "The share of counts that are 0."}),
        {title: "Each call", value: eachCall, cell: one => trafficLabel(eachCall(one))},
    ], patterns, 6);
}

/** @param {[name: string, figure: unknown][]} rows @param {Label} label */
function plainBars(rows, label) {
    const most = greatestOf(rows.map(([, figure]) => figure));
    return barList(rows.map(([name, figure]) =>
        ({name, segments: [["plain", ratioOf(figure, most)]], figure: label(figure)})));
}

/** @param {Json} sizes */
function blockSizeBars(sizes) {
    const bins = Object.keys(sizes).slice(0, MOST_ROWS).map(Number)
        .filter(least => figureOf(least) !== null);
    /** @param {number} least @param {number | undefined} next */
    const name = (least, next) => !least ? "empty"
        : next ? `${bytesLabel(least)} to under ${bytesLabel(next)}` : `from ${bytesLabel(least)}`;
    return plainBars(bins.flatMap((least, index) => !figureOf(sizes[least]) ? []
        : [[name(least, bins[index + 1]).replace(/\.0/g, ""), sizes[least]]]), countLabel);
}

/** @param {Json} run @param {Json} bandwidth @param {string} direction */
function bandwidthView(run, bandwidth, direction) {
    const rates = Array.from(listOf(bandwidth[`${direction}_bytes_per_s`]), figureOf)
        .slice(0, MOST_RANK_BINS);
    const names = rates.map((_, index) => binRanks(run, bandwidth, index));
    const axes = {title: `Bytes ${direction} a second, by rank`,
        x: ["rank 0", names[names.length - 1].replace(/.*-/, "")],
        y: [rateLabel(greatestOf(rates)), "0"]};
    return html("div", rates.length <= MOST_RANK_BARS
        ? plainBars(rates.map((rate, index) => [`Rank ${names[index]}`, rate]), rateLabel)
        : stepChart(axes, greatestOf(rates), [{kind: "area", values: rates}],
            index => [ranksLabel(names[index]), rateLabel(rates[index])]),
    note("Over the time in the blocking calls, waiting included."));
}

/** @param {Json} run @param {Json} counts */
function trafficViews(run, counts) {
    const bandwidth = objectOf(counts.bandwidth);
    /** @type {(direction: string) => [string, () => HTMLElement]} */
    const rates = direction => [direction, () => bandwidthView(run, bandwidth, direction)];
    return html("div.stacked",
        html("h3", "Where the bytes went"),
        plainBars([["Between nodes", counts.bytes_between_nodes],
            ["Within a node", counts.bytes_within_nodes], ["Within a rank", counts.bytes_to_self]],
        bytesLabel),
        html("h3", "Blocks by size"), blockSizeBars(objectOf(counts.sizes)),
        html("h3", "Calls by shape"),
        plainBars(namedOf(counts.shapes).map(one => [textOf(one.name), one.calls]), countLabel),
        listOf(bandwidth.sent_bytes_per_s).length > 0 &&
            [html("h3", "Bandwidth"), chooser("Of what is", ["sent", "received"].map(rates))]);
}

/** @param {Json} run */
function countMatricesSection(run) {
    const collectives = objectOf(run.collectives);
    const counts = objectOf(collectives.counts);
    if (!collectives.counts)
        return null;
    const patterns = objectsOf(counts.patterns);
    const drawn = patterns.filter(one => listOf(objectOf(one.matrix).bytes).length > 0);
    const folder = textOf(collectives.alltoallv_folder);
    return html("div", patternTable(patterns),
        html("div.columns", drawn.length > 0 && html("div.stacked", html("h3", "Bytes in one call"),
            chooser("Of", drawn.map(one => [patternName(one), () => patternView(one)]))),
        trafficViews(run, counts)),
        note(`${nounLabel(counts.calls, "call")} had ${countLabel(counts.patterns_total)} distinct`,
            counts.patterns_total === 1 ? "matrix." : "matrices.",
            patterns.some(isEstimate) && "A time with ~ is an estimate.",
            "`jobprof export --format=matrices` lists them.",
            collectives.has_alltoallv === true && (folder
                ? `MPI_Alltoallv's are also in \`${folder}\`.`
                : "`jobprof export --format=alltoallv` writes MPI_Alltoallv's files."),
            ...narrowingNotes(collectives)));
}
