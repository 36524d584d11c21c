"use strict";
/* The page's address, which holds the view and all its filters. */

const DEFAULT_DAYS = "30";
const DAY_MS = 86400e3;

/** What jobs can be filtered and ranked by.
 * @type {[key: string, title: string][]} */
const LABELS = [["app", "Application"], ["user", "User"], ["account", "Account"],
    ["partition", "Partition"], ["cluster", "Cluster"]];

const LABEL_KEYS = LABELS.map(([key]) => key);

/** These go along from one view to the next. */
const SHARED_KEYS = ["days", "from", "to", ...LABEL_KEYS];

/** @returns {Query} */
function readAddress() {
    return Object.fromEntries([...new URLSearchParams(location.search)]
        .map(([key, value]) => [key, value.trim()]).filter(([, value]) => value));
}

/** @param {Query} query @param {string[]} keys @returns {Query} */
function picked(query, keys) {
    return Object.fromEntries(Object.entries(query).filter(([key]) => keys.includes(key)));
}

/** This view, from its first page.
 * @param {Query} changes */
function changedUrl(changes) {
    return siteUrl("", {...readAddress(), cursor: "", ...changes});
}

/** A view, with the filters that are in force.
 * @param {string} view @param {Query} [changes] */
function viewUrl(view, changes) {
    return siteUrl("", {view: view === "overview" ? "" : view,
        ...picked(readAddress(), SHARED_KEYS), ...changes});
}

/** @param {string} cluster @param {string} id */
function jobPath(cluster, id) {
    return `jobs/${encodeURIComponent(cluster)}/${encodeURIComponent(id)}`;
}

/** @param {string} href @param {...Child} label */
function siteLink(href, ...label) {
    return Object.assign(html("a", label), {href});
}

/** @param {string} url */
function goTo(url) {
    if (url !== location.href)
        history.pushState(null, "", url);
    dispatchEvent(new PopStateEvent("popstate"));
}

/** @param {number} milliseconds since 1970 */
function dayOf(milliseconds) {
    return new Date(milliseconds).toISOString().slice(0, 10);
}

/** The first and last day to ask for. The server judges those that were typed.
 * @param {Query} address @param {Json} menus @returns {Query} */
function periodOf(address, menus) {
    const {days = DEFAULT_DAYS, from = "", to = ""} = address;
    if (!/^(all|[1-9]\d{0,3})$/.test(days))
        throw new Failure(400, "days must be a number from 1 to 9999, or all");
    if (from || days === "all")
        return {from: from || textOf(menus.first_day), to};
    const first = (Date.parse(to) || Date.now()) - (Number(days) - 1) * DAY_MS;
    return {from: dayOf(Math.max(first, 0)), to};
}

/** Refuses what is ambiguous. Other unknown keys only get a notice, since mail programs add some.
 * @param {string[]} known */
function checkAddress(known) {
    const keys = [...new URLSearchParams(location.search).keys()];
    const twice = keys.find((key, index) => known.includes(key) && keys.indexOf(key) < index);
    if (twice)
        throw new Failure(400, `${twice} is given twice`);
    const unknown = keys.filter(key => !known.includes(key));
    return unknown.length > 0 &&
        html("p.notice", `This view has no filter named ${unknown.join(" or ")}, and ignores it.`);
}
