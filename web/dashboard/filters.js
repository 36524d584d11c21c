"use strict";
/* The controls that change the address. */

/** @typedef {[value: string, name: string]} Choice */

/** @type {Choice[]} */
const PERIODS = [["7", "Last 7 days"], [DEFAULT_DAYS, "Last 30 days"], ["90", "Last 90 days"],
    ["365", "Last 365 days"], ["all", "All time"], ["dates", "Between dates"]];

/** @param {string} title @param {string} key @param {Choice[]} choices @param {string} chosen
 * @param {(value: string) => Query} [changes] */
function menuField(title, key, choices, chosen, changes = value => ({[key]: value})) {
    const all = choices.some(([value]) => value === chosen) ? choices
        : [...choices, [chosen, chosen]];
    const menu = filled(document.createElement("select"),
        all.map(([value, name]) => Object.assign(html("option", name), {value})));
    Object.assign(menu, {name: key, value: chosen});
    menu.addEventListener("change", () => goTo(changedUrl(changes(menu.value))));
    return html(chosen === all[0][0] || key === "days" ? "label.field" : "label.field.set", title,
        menu);
}

/** A menu of the values that jobs have, or null if there is nothing to choose.
 * @param {Scope} scope @param {string} key @param {string} title
 * @param {(value: string) => string} [nameOf] */
function filterField({address, menus}, key, title, nameOf = value => value) {
    const choices = listOf(menus[`${key}s`]).map(textOf)
        .map(value => /** @type {Choice} */ ([value, nameOf(value)]))
        .sort((one, other) => naturalOrder.compare(one[1], other[1]));
    const least = LABEL_KEYS.includes(key) ? 2 : 1;
    return choices.length < least && !address[key] ? null
        : menuField(title, key, [["", "All"], ...choices], address[key] ?? "");
}

/** @param {string} title @param {Record<string, string>} properties */
function inputField(title, properties) {
    return html("label.field", title, Object.assign(html("input"), properties));
}

/** Typed fields, which take effect together.
 * @param {string} action @param {...HTMLElement} fields */
function fieldsForm(action, ...fields) {
    const form = html("form", fields, html("button.plain-button", action));
    form.addEventListener("submit", event => {
        event.preventDefault();
        goTo(changedUrl(Object.fromEntries(
            [...form.querySelectorAll("input")].map(input => [input.name, input.value.trim()]))));
    });
    return form;
}

/** @param {Scope} scope */
function periodFields({address, menus}) {
    const hasDates = Boolean(address.from || address.to);
    const days = hasDates ? "dates" : address.days ?? DEFAULT_DAYS;
    const isListed = PERIODS.some(([value]) => value === days);
    /** @param {string} choice @returns {Query} */
    const changes = choice => choice === "dates"
        ? {days: "", ...periodOf(isListed ? address : {}, menus), to: dayOf(Date.now())}
        : {days: choice === DEFAULT_DAYS ? "" : choice, from: "", to: ""};
    /** @param {string} title @param {string} name */
    const date = (title, name) =>
        inputField(title, {type: "date", name, value: address[name]?.slice(0, 10) ?? ""});
    const typed = days === "1" ? "Today" : `Last ${days} days`;
    return [
        menuField("Period", "days", isListed ? PERIODS : [...PERIODS, [days, typed]], days,
            changes),
        hasDates && fieldsForm("Apply", date("From", "from"), date("To", "to")),
    ];
}

/** @param {Scope} scope @param {View} view */
function filterBar(scope, view) {
    const {address} = scope;
    const isFiltered = Object.keys(address).some(key => !["view", "cursor"].includes(key));
    return withAttributes(html("div.filters", periodFields(scope),
        LABELS.map(([key, title]) => filterField(scope, key, title)),
        view.fields?.(scope) ?? [],
        isFiltered && siteLink(siteUrl("", {view: address.view}), "Reset")),
    {role: "search", "aria-label": "Filters"});
}
