"use strict";
/* Who sent to whom, and how large the messages were. */

const MOST_MATRIX_BINS = 64;

/** @param {Json} run @param {Json} matrix */
function matrixView(run, matrix) {
    const size = Math.min(listOf(matrix.bytes).length, MOST_MATRIX_BINS);
    const indexes = Array.from({length: size}, (_, index) => index);
    const [bytes, messages] = [matrix.bytes, matrix.messages].map(
        rows => indexes.map(y => indexes.map(x => figureOf(listOf(listOf(rows)[y])[x]))));
    const names = indexes.map(index => binRanks(run, matrix, index));
    const isSmall = size <= MOST_RANK_BARS;
    const ticks = isSmall ? names : ["0", names[size - 1].replace(/.*-/, "")];
    const axes = {title: "Traffic from each rank to each other", x: ticks, y: ticks};
    /** @param {number} x @param {number} y */
    const describe = (x, y) => [`From ${ranksLabel(names[y])} to ${ranksLabel(names[x])}`,
        `${bytesLabel(bytes[y][x])} in ${nounLabel(messages[y][x], "message")}`];
    return html(isSmall ? "div.matrix.small" : "div.matrix", chooser("Shade by", [
        ["bytes", () => heatMap(axes, bytes, bytesLabel, describe)],
        ["messages", () => heatMap(axes, messages, countLabel, describe)],
    ]), note("Senders go down, and receivers across. An empty cell had no traffic.",
        sumOf([matrix.ranks_per_bin]) > 1 &&
            `A cell is ${nounLabel(matrix.ranks_per_bin, "rank")} each way.`));
}

/** @param {Json} run */
function pairsSection(run) {
    const mpi = objectOf(run.mpi);
    if (!mpi.pairs)
        return run.mpi ? modeHint(run, "counts", "who sends how much to whom") : null;
    const pairs = objectOf(mpi.pairs);
    const heaviest = objectsOf(pairs.heaviest);
    const matrix = objectOf(pairs.matrix);
    const lighter = sumOf([pairs.count]) - heaviest.length;
    if (!heaviest.length)
        return html("p.hint", "No rank sent a point-to-point message to another.");
    return html("div.columns", listOf(matrix.bytes).length > 0 && matrixView(run, matrix),
        html("div", sortableTable([
            figureColumn("From rank", "source", rankLabel),
            figureColumn("To rank", "destination", rankLabel),
            figureColumn("Messages", "messages", countLabel),
            figureColumn("Sent", "bytes", trafficLabel),
        ], heaviest, 10),
        note(`In all, ${bytesLabel(pairs.bytes)} in ${nounLabel(pairs.messages, "message")} from`,
            "one rank to one other. Collective calls are not in this.",
            lighter > 0 && "`jobprof export --format=pairs` lists these and " +
                `${nounLabel(lighter, "lighter pair")}.`)));
}

/** The least size of each bin. */
const SIZE_BINS = [0, ...Array.from({length: 33}, (_, power) => 2 ** power)];

/** @param {number} least */
function sizeBinLabel(least) {
    /** @param {number} bytes */
    const whole = bytes => bytesLabel(bytes).replace(".0", "");
    if (least <= 1)
        return least ? "1 B" : "empty";
    return least === SIZE_BINS[SIZE_BINS.length - 1] ? `${whole(least)} or more`
        : `${whole(least)} to under ${whole(2 * least)}`;
}

/** @param {Json[]} functions */
function sizeBars(functions) {
    const counts = SIZE_BINS.map(least => sumOf(functions.map(one => objectOf(one.sizes)[least])));
    return barList(SIZE_BINS.map((least, index) => ({least, count: counts[index]}))
        .filter(bin => bin.count > 0).map(bin => ({
            name: sizeBinLabel(bin.least),
            segments: [["plain", bin.count / greatestOf(counts)]],
            figure: countLabel(bin.count),
        })));
}

/** @param {Json} run */
function sizesSection(run) {
    const functions = namedOf(objectOf(run.mpi).functions).slice(0, MOST_ROWS)
        .filter(one => sumOf(Object.values(objectOf(one.sizes))) > 0);
    /** @type {(name: string, some: Json[]) => [string, () => HTMLElement]} */
    const choice = (name, some) => [name, () => sizeBars(some)];
    const each = functions.length > 1 ? functions.map(one => choice(textOf(one.name), [one])) : [];
    return !functions.length ? null : html("div",
        chooser("Messages of", [choice("all functions", functions), ...each]),
        note("A message counts where it is sent, and again where it is received. Many small ones",
            "cost more than a few large ones."));
}
