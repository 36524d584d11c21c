"use strict";
/* Runs in a report's page. */

const WRONGS = [null, undefined, -1, 1e308, "<b>x</b>", true, [], [null, [7]], {toString: 1}];

/** Draws the page's summary with all its numbers, then all its texts, then each member in turn made
 * wrong, and returns what went badly. Of paths that differ only in an index or a function's name,
 * one stands for all. */
function drawDamagedSummaries() {
    const json = document.getElementById("summary")?.textContent ?? "";
    const main = document.createElement("main");
    const root = {summary: JSON.parse(json)};
    const seen = new Set();
    /** @type {string[]} */
    const faults = [];
    /** @param {unknown} summary @param {string} place @param {unknown} wrong */
    const draw = (summary, place, wrong) => {
        renderReport(main, summary);
        const junk = /NaN|undefined|Infinity|null|\[object|e\+\d/.exec(`${main.textContent}`);
        if (junk || !main.querySelector(".card"))
            faults.push(`${place} = ${JSON.stringify(wrong)}: ${junk}`);
    };
    /** @param {any} owner @param {string} path */
    const damage = (owner, path) => Object.entries(owner).forEach(([key, value]) => {
        const place = `${path}.${key.replace(/^(\d+|MPI_\w+)$/, "*")}`;
        if (seen.has(place))
            return;
        owner[key] = WRONGS[seen.add(place).size % WRONGS.length];
        draw(root.summary, place, owner[key]);
        owner[key] = value;
        if (value && typeof value === "object")
            damage(value, place);
    });
    for (const type of ["number", "string"]) {
        for (const wrong of WRONGS)
            draw(JSON.parse(json, (_, one) => typeof one === type ? wrong : one), type, wrong);
    }
    WRONGS.forEach(wrong => draw(wrong, "summary", wrong));
    damage(root, "");
    return {places: seen.size, faults};
}
