"use strict";
/* Counters, GPUs, the network and energy. */

/** Tiles for the figures that were measured.
 * @param {[name: string, meaning: string, value: unknown, label: Label][]} figures */
function measuredTiles(figures) {
    const measured = figures.filter(([, , value]) => figureOf(value) !== null);
    return measured.length > 0 && html("div.tiles",
        measured.map(([name, meaning, value, label]) => tile(term(name, meaning), label(value))));
}

/** @param {Json} hardware */
function flopsByKind(hardware) {
    const kinds = objectsOf(hardware.flops_by_kind).filter(kind => figureOf(kind.flops));
    return kinds.length > 1 && barList(kinds.slice(0, MOST_RANK_BARS).map(kind => {
        const bits = figureOf(kind.width_bits) ?? 0;
        const width = bits > 1 ? `${bits}-bit vectors` : bits ? "scalar" : "any width";
        const share = ratioOf(kind.flops, hardware.flops);
        return {name: `${textOf(kind.precision) || "any"} precision, ${width}`,
            segments: [["plain", share]], figure: shareLabel(share)};
    }));
}

/** @param {Json} run */
function countersSection(run) {
    const processor = objectOf(run.processor);
    const hardware = objectOf(run.hardware);
    const counters = namedOf(run.counters).flatMap(counter => [counter,
        ...Object.entries(objectOf(counter.core_types)).map(([type, value]) =>
            ({name: `${counter.name} on ${type}`, value, coverage: undefined}))]);
    const tiles = measuredTiles([
        ["Instructions a cycle", MEANINGS.ipc, processor.ipc, decimalLabel],
        ["Clock, in GHz", MEANINGS.frequency, processor.frequency_ghz, decimalLabel],
        ["Operations", MEANINGS.flops, hardware.flops, prefixedLabel("FLOP")],
        ["GFLOP/s", "Billions of operations a second.", hardware.gflop_per_s, roundedLabel],
        ["Memory traffic, estimated", MEANINGS.memoryTraffic, hardware.memory_bytes, bytesLabel],
        ["FLOP a byte, estimated", MEANINGS.intensity, hardware.flops_per_byte, roundedLabel],
    ]);
    const hint = !run.hardware && modeHint(run, "hardware", "FLOPs and memory traffic");
    return !tiles && !counters.length ? hint || null : html("div", tiles, flopsByKind(hardware),
        note((figureOf(hardware.coverage) ?? 1) < 0.995 &&
            `These are scaled from ${shareLabel(hardware.coverage)} of the time or more.`),
        counters.length > 0 && sortableTable([
            textColumn("Event", counter => counter.name),
            figureColumn("Count", "value", countLabel),
            figureColumn("Counted for", "coverage", share => share ? shareLabel(share) : "-",
                {meaning: MEANINGS.coverage}),
        ], counters), hint);
}

/** @param {Json} run */
function gpusSection(run) {
    const gpus = objectsOf(run.gpus);
    return !gpus.length ? null : sortableTable([
        textColumn("GPU", gpu => `${countLabel(gpu.index)} on ${textOf(gpu.node)}`),
        textColumn("Model", gpu => gpu.model),
        shareColumn("Busy", gpu => figureOf(gpu.busy), "plain", {meaning: MEANINGS.gpuBusy}),
        figureColumn("Peak memory", "peak_memory_bytes", bytesLabel,
            {cell: gpu => memoryLabel({...gpu, memory_limit_bytes: gpu.memory_bytes})}),
        figureColumn("Energy", "energy_j", joulesLabel),
    ], gpus, 8);
}

/** @param {Json} run */
function networkSection(run) {
    const names = new Map([["infiniband", "InfiniBand"], ["ethernet", "Ethernet"]]);
    const kinds = namedOf(run.network)
        .filter(kind => sumOf([kind.bytes_sent, kind.bytes_received]));
    return !kinds.length ? null : html("div", sortableTable([
        textColumn("Ports", kind => names.get(textOf(kind.name)) ?? kind.name),
        figureColumn("Sent", "bytes_sent", trafficLabel),
        figureColumn("Received", "bytes_received", trafficLabel),
    ], kinds), note("These are the whole nodes' bytes, whoever sent them."));
}

/** @param {Json} _run @param {Json} summary */
function energySection(_run, summary) {
    const energy = objectOf(summary.energy);
    const isShared = energy.shared === true;
    return figureOf(energy.total_j) === null ? null : html("div", measuredTiles([
        ["Energy", MEANINGS.energy, energy.total_j, joulesLabel],
        ["Power of a node", "The average.", energy.average_w, labelOf(w => `${fixed(w, 0)} W`)],
        ["The CPUs took", MEANINGS.energy, energy.package_j, joulesLabel],
        ["The memory took", MEANINGS.energy, energy.dram_j, joulesLabel],
        ["This job's, estimated", "The nodes' energy, by the job's share of their cores.",
            isShared ? energy.job_j : null, joulesLabel],
        ["CO2e", "Greenhouse gases, by the site's figure for its electricity.", energy.co2e_g,
            prefixedLabel("g")],
    ]), note(`Of the whole job, over ${durationLabel(energy.elapsed_s)} on`,
        `${nounLabel(energy.nodes, "node")}.`,
        figureOf(energy.node_j) === null && "Only the CPUs and the memory are measured.",
        Math.abs((figureOf(energy.coverage) ?? 1) - 1) > 0.05 &&
            `The readings span ${shareLabel(energy.coverage)} of the steps' time.`,
        isShared && "The total is all jobs' on those nodes."));
}
