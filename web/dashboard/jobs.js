"use strict";
/* The list of jobs. */

const JOB_KEYS = ["q", "id", "state", "finding"];
const JOBS_PER_PAGE = 50;

/** A search for words looks at only so many jobs in one request. */
const MOST_REQUESTS_PER_PAGE = 10;

/** @param {Json} job */
function jobLink(job) {
    return siteLink(siteUrl(jobPath(textOf(job.cluster), textOf(job.id)),
        {start: textOf(job.start)}), textOf(job.array_id) || textOf(job.id));
}

/** @param {Json} job */
function findingsOf(job) {
    if (job.reason === null)
        return listOf(job.findings).map(id => findingTitle(textOf(id))).join(", ");
    return ["short", "skipped", "undelivered"].includes(textOf(job.reason))
        ? `No profile (${job.reason})` : "No profile";
}

/** @param {Scope} scope @returns {Column[]} */
function jobColumns({menus}) {
    const labels = LABELS.filter(([key]) => key === "app" ||
        ["user", "cluster"].includes(key) && listOf(menus[`${key}s`]).length > 1);
    return [
        textColumn("Job", job => job.array_id ?? job.id, {cell: job =>
            [jobLink(job), " ", html("span.job-name", textOf(job.name))]}),
        ...labels.map(([key, title]) => withLinks(textColumn(title, job => job[key]), "jobs",
            job => ({...picked(readAddress(), JOB_KEYS), [key]: textOf(job[key])}))),
        textColumn("Ended (UTC)", job => textOf(job.end).slice(0, 16).replace("T", " ")),
        textColumn("State", job => stateLabel(job.state), {cell: job =>
            html(job.state === "COMPLETED" ? "span" : "span.complaint", stateLabel(job.state))}),
        figureColumn("CPUs", "cpus", countLabel),
        hoursColumn("CPU-hours", "cpu_hours", {meaning: WORDS.cpuHours}),
        figureColumn("Wasted", "wasted_share", shareLabel, {meaning: SITE_MEANINGS.wasted,
            cell: job => job.wasted_share === null ? NOT_MEASURED
                : withBar("rest", figureOf(job.wasted_share), shareLabel(job.wasted_share))}),
        textColumn("Findings", findingsOf, {cell: job =>
            html(job.reason === null ? "span" : "span.absent", findingsOf(job))}),
    ];
}

/** @param {Scope} scope */
function jobFields(scope) {
    return [
        filterField(scope, "state", "State", state => state.toLowerCase().replace(/_/g, " ")),
        filterField(scope, "finding", "Finding", findingTitle),
        fieldsForm("Search", inputField("Id, or words", {type: "search", name: "q",
            value: scope.address.q ?? "", placeholder: "name, app, user or account"})),
    ];
}

/** @param {Scope} scope */
async function pageOfJobs({address, ask}) {
    /** @type {Json[]} */
    const jobs = [];
    let cursor = address.cursor;
    for (let requests = 0; requests < MOST_REQUESTS_PER_PAGE; requests++) {
        const page = await ask("jobs",
            {...picked(address, JOB_KEYS), cursor, limit: String(JOBS_PER_PAGE - jobs.length)});
        jobs.push(...objectsOf(page.jobs));
        cursor = textOf(page.next);
        if (!cursor || jobs.length >= JOBS_PER_PAGE)
            break;
    }
    return {jobs, cursor};
}

/** @param {Scope} scope */
async function jobsView(scope) {
    const {address, menus} = scope;
    const {jobs, cursor} = await pageOfJobs(scope);
    if (!jobs.length && !cursor && !address.cursor)
        return [noMatchState(scope)];
    const csv = siteUrl("api/v1/jobs", {...picked(address, [...LABEL_KEYS, ...JOB_KEYS]),
        ...periodOf(address, menus), format: "csv"});
    const isPaged = Boolean(cursor || address.cursor);
    return [html("section.card.job-list",
        html("div.heading", html("h2", isPaged ? "Jobs" : nounLabel(jobs.length, "job")),
            withAttributes(siteLink(csv, "Download all as CSV"), {download: "jobs.csv"})),
        jobs.length ? sortableTable(jobColumns(scope), jobs, JOBS_PER_PAGE)
            : html("p.hint", cursor ? "No match so far, but older jobs have yet to be searched."
                : "No older jobs match."),
        isPaged && actions(Boolean(address.cursor) && siteLink(changedUrl({}), "Newest jobs"),
            cursor && siteLink(changedUrl({cursor}), "Older jobs"),
            jobs.length > 0 && html("span.note", "A column's title sorts only this page.")))];
}
