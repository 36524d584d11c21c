"use strict";
/* What the samples show: CPU time by kind of code, by function and by line. */

/** @type {Map<string, [name: string, meaning: string]>} */
const KINDS = new Map([
    ["program", ["The program", "Its own code, and its libraries that are of no other kind."]],
    ["mpi", ["MPI", "The MPI library and all that it calls. It spins while it waits."]],
    ["openmp", ["OpenMP runtime", "Mostly threads that spin while they wait for the others."]],
    ["blas", ["BLAS and LAPACK", "Libraries for linear algebra."]],
    ["gpu", ["GPU runtime", "The GPU's driver, mostly spinning while it waits for the GPU."]],
    ["interpreter", ["Interpreter", "Python or its like, running the script's own lines."]],
    ["system", ["System libraries", "The C, C++, Fortran and maths libraries."]],
    ["kernel", ["Kernel", "System calls and page faults."]],
]);

/** With fewer, chance moves a share by over 3 points. */
const ENOUGH_SAMPLES = 1000;

const fineShareLabel = labelOf(share => `${fixed(100 * Math.min(share, 1), 1)}%`);

/** @param {unknown} kind */
function kindClass(kind) {
    return `in-${KINDS.has(textOf(kind)) ? kind : "other"}`;
}

/** @param {string} title @param {string} key @param {string} meaning */
function sampleShareColumn(title, key, meaning) {
    return figureColumn(title, key, fineShareLabel, {meaning, cell: row => html("span.share",
        bar(["compute", figureOf(row[key])]), html("span", fineShareLabel(row[key])))});
}

/** @param {Json} row */
function sourceLine(row) {
    const file = textOf(row.file);
    return file && withTooltip(html("span", `${file.slice(file.lastIndexOf("/") + 1)}:` +
        rankLabel(row.line)), file);
}

/** @param {Json} row */
function functionCell(row) {
    return [html("span.symbol", textOf(row.function)),
        row.inlined === true && html("span.place", " inlined"),
        row.kind === "kernel" && textOf(row.module) && html("span.place", " in the kernel")];
}

/** @param {Json} sampling */
function samplingNote(sampling) {
    const samples = figureOf(sampling.samples) || 1;
    const cut = sumOf([sampling.cut_stacks]);
    return note(`Estimated from ${nounLabel(sampling.samples, "sample")} of`,
        `${textOf(sampling.event)}${sampling.with_kernel === true ? "" : ", outside the kernel"};`,
        `${countLabel(sampling.lost_samples)} lost, ${nounLabel(cut, "stack")} cut short.`,
        samples < ENOUGH_SAMPLES &&
            `With so few, a share may be off by ${fixed(100 / Math.sqrt(samples), 0)} points.`,
        cut > 0 && `A stack is cut past its innermost ${bytesLabel(sampling.stack_bytes)},` +
            " or in code that has no table for unwinding.");
}

/** @param {Json} run */
function hotspotsSection(run) {
    const functions = objectsOf(run.hotspots);
    if (!functions.length)
        return modeHint(run, "sample", "the functions and lines that use the CPU");
    const sampling = objectOf(run.sampling);
    const lines = objectsOf(sampling.lines);
    const own = "Of the samples, those in its own instructions, system calls and page faults.";
    const time = figureColumn("Time", "time_s", secondsLabel,
        {meaning: "CPU time, summed over processes and threads."});
    const name = textColumn("Function", row => row.function, {cell: functionCell});
    return html("div",
        barList(objectsOf(sampling.kinds).slice(0, KINDS.size).map(one => ({
            name: term(...KINDS.get(textOf(one.kind)) ?? [textOf(one.kind), ""]),
            segments: [[kindClass(one.kind), figureOf(one.share)]],
            figure: fineShareLabel(one.share),
        }))),
        sortableTable([name, textColumn("In", row => row.module),
            ...functions.some(row => row.file)
                ? [textColumn("Hottest line", row => row.file, {cell: sourceLine})] : [],
            time, sampleShareColumn("Own", "share", own),
            sampleShareColumn("Total", "total_share", "With the functions that it calls."),
        ], functions, 10),
        lines.length > 0 && sortableTable([
            textColumn("Line", row => row.file, {cell: sourceLine}), name,
            textColumn("In", row => row.module), time, sampleShareColumn("Own", "share", own),
        ], lines, 5),
        samplingNote(sampling));
}

/** @param {Json} run */
function flameSection(run) {
    const sampling = objectOf(run.sampling);
    return sampling.flame && sampling.samples ? flameGraph(sampling) : null;
}
