"use strict";
/* Puts a job's report together. */

/** @typedef {[title: string, draw: (run: Json, summary: Json) => HTMLElement | null]} Section */

/** Sections in one list share a row where there is room. One that gives null is left out.
 * @type {Section[][]} */
const FIRST_SECTIONS = [
    [["Verdict", verdictSection]],
    [["What to look at", findingsSection]],
    [["Last calls", lastCallsSection]],
];

/** @type {Section[][]} */
const RUN_SECTIONS = [
    [["Where the time went", timeSection]],
    [["Hot spots", hotspotsSection]],
    [["Flame graph", flameSection]],
    [["Ranks", ranksSection], ["Nodes", nodesSection]],
    [["Who sends to whom", pairsSection]],
    [["Message sizes", sizesSection]],
    [["Late arrivals", lateArrivalsSection]],
    [["Late senders and receivers", lateMessagesSection]],
    [["Count matrices", countMatricesSection]],
    [["Call sites", callSitesSection]],
    [["Files", filesSection]],
    [["Sizes of reads and writes", accessSizesSection]],
    [["Timeline", timelineSection]],
    [["Counters", countersSection]],
    [["GPUs", gpusSection]],
];

/** @type {Section[][]} */
const LAST_SECTIONS = [
    [["Network", networkSection], ["Energy", energySection]],
    [["Not measured", missingSection]],
    [["Shortened lists", cutSection]],
];

/** @param {Section[][]} rows @param {Json} run @param {Json} summary */
function drawSections(rows, run, summary) {
    return rows.map(row => {
        const cards = row.map(([title, draw]) => guarded(title, () => {
            const content = draw(run, summary);
            const section = content && card(title, content);
            section?.classList.toggle("brief", content?.matches(".hint"));
            return section;
        })).filter(Boolean);
        return cards.length > 1 && !cards.some(one => one?.matches(".brief"))
            ? html("div.pair", cards) : cards;
    }).flat();
}

/** Buttons, since links would take the fragment from the choice of run.
 * @param {HTMLElement} page */
function contents(page) {
    const headings = [...page.querySelectorAll(".card:not(.brief) > h2")].slice(1);
    return headings.length > 2 && withAttributes(html("nav", headings.map(heading =>
        button("button", heading.textContent, () => {
            heading.parentElement?.scrollIntoView();
            withAttributes(/** @type {HTMLElement} */ (heading), {tabindex: -1}).focus();
        }))), {"aria-label": "Sections"});
}

/** @param {Json} run */
function runFooter(run) {
    /** @param {unknown} list @param {string} glue */
    const joined = (list, glue) => Array.isArray(list) ? list.map(textOf).join(glue) : "";
    const command = joined(run.arguments, " ");
    const modes = joined(run.modes, ",");
    return html("footer", command && html("p", "Command: ", html("code", command)),
        html("p", "Recorded by jobprof",
            modes && [" with ", html("code", `--profile-mpi=${modes}`)]),
        html("p.on-screen", "Point at a dotted word to see what it means."));
}

/** Draws the run that the URL's fragment names as run=ID, or else the costliest. Call it again
 * when the fragment changes.
 * @param {HTMLElement} container @param {unknown} json a summary */
function renderReport(container, json) {
    const summary = isObject(json) ? json : {};
    const runs = [summary.runs].flat().filter(isObject).slice(0, MOST_ROWS);
    const fragment = new URLSearchParams(location.hash.slice(1));
    const run = runs.find(one => one.id === fragment.get("run")) ?? costliestRun(runs);
    /** @param {Json} chosen */
    const choose = chosen => {
        fragment.set("run", textOf(chosen.id));
        history.pushState(history.state, "", `#${fragment}`);
        renderReport(container, json);
        container.querySelector("select")?.focus();
    };
    const isAlone = isOneRun(summary, runs);
    const page = html("div.sections", run ? [
        ...drawSections(FIRST_SECTIONS, run, summary),
        runs.length > 1 && card("All runs", runsTable(runs, run, choose)),
        ...drawSections(RUN_SECTIONS, run, summary),
    ] : card("Runs", html("p.notice", "This summary holds no run.")),
    drawSections(LAST_SECTIONS, run ?? {}, summary));
    hideTooltip();
    container.replaceChildren(html("article.report",
        guarded(jobTitle(summary), () => jobHeading(summary, isAlone ? run : null)),
        run && !isAlone && runHeading(runs, run, choose),
        contents(page), page, runFooter(run ?? {})));
}
