"use strict";
/* What the jobs load, and how they use MPI. */

const LIBRARY_KINDS = new Map([["mpi", "MPI"], ["blas", "Linear algebra"], ["gpu", "GPU"],
    ["python", "Python package"]]);

/** @param {Json} answer */
function librariesCard(answer) {
    return card("Libraries", answerTable(answer, rows => [
        textColumn("Library", row => row.name),
        textColumn("Kind", row => LIBRARY_KINDS.get(textOf(row.kind))),
        jobsColumn(),
        withBars(hoursColumn("CPU-hours", "cpu_hours", {meaning: "Of the runs that loaded it."}),
            rows, "compute"),
    ], "No MPI, linear algebra, GPU or Python library was seen in these jobs."));
}

/** @param {Json} answer */
function functionsCard(answer) {
    return card("MPI functions", answerTable(answer, rows => [
        textColumn("Function", row => row.name),
        withBars(hoursColumn("Hours", "hours", {meaning: WORDS.callTime}), rows, "mpi"),
        jobsColumn(),
        figureColumn("Calls", "calls", countLabel),
        figureColumn("Sent", "bytes_sent", trafficLabel, {meaning: WORDS.callBytes}),
        figureColumn("Received", "bytes_received", trafficLabel, {meaning: WORDS.callBytes}),
    ], "No MPI calls were seen in these jobs."));
}

/** @param {Json} answer */
function messageSizesCard(answer) {
    const rows = objectsOf(answer.rows);
    const most = greatestOf(rows.map(row => row.messages));
    return card("Message sizes", rows.length
        ? [barList(rows.map(row => ({name: sizeBinLabel(row.least_bytes),
            segments: [["plain", ratioOf(row.messages, most)]],
            figure: countLabel(row.messages)}))),
        note(WORDS.messageSizes)]
        : html("p.hint", "No messages were seen in these jobs."));
}

/** @param {Scope} scope */
async function softwareView({ask}) {
    const [libraries, functions, sizes] = await Promise.all([
        ask("libraries", {limit: MOST_VIEW_ROWS}), ask("mpi-functions", {limit: MOST_VIEW_ROWS}),
        ask("message-sizes")]);
    return [librariesCard(libraries), functionsCard(functions), messageSizesCard(sizes)];
}
