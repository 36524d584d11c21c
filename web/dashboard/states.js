"use strict";
/* What a page shows in place of figures: while it waits, when there are none, and on a failure. */

/** @type {Map<number, string>} */
const FAILURE_TITLES = new Map([
    [0, "The server does not answer"],
    [400, "This address has a bad filter"],
    [403, "You may not see this"],
    [404, "Not found"],
    [414, "This address is too long"],
    [502, "The server does not answer"],
    [503, "The server is not available"],
    [504, "The server does not answer"],
]);

/** @param {string} title @param {...(Child | Child[])} children */
function stateCard(title, ...children) {
    return html("section.card.state", html("h2", title), ...children);
}

/** @param {...Child} controls */
function actions(...controls) {
    return html("p.actions", controls);
}

function loadingState() {
    return withAttributes(html("section.card.state.loading", "Loading…"), {role: "status"});
}

/** @param {Failure} failure */
function causeSentence(failure) {
    return html("p", `The cause: ${failure.message}.`);
}

/** @param {number} status @param {() => void} retry */
function remedy(status, retry) {
    if (status === 404)
        return siteLink(siteUrl(""), "Go to the overview");
    return status === 400 || status === 414
        ? siteLink(siteUrl(location.pathname, {view: readAddress().view}), "Clear the filters")
        : button("button.primary", "Try again", retry);
}

/** @param {Failure} failure @param {...Child} remedies */
function failureState(failure, ...remedies) {
    const title = FAILURE_TITLES.get(failure.status) ?? "This page cannot be shown";
    return withAttributes(stateCard(title, causeSentence(failure), actions(...remedies)),
        {role: "alert"});
}

/** @param {Json} caller */
function noJobsYetState(caller) {
    if (caller.role !== "admin") {
        return stateCard("You have no jobs here yet",
            html("p", `Jobs of the user ${textOf(caller.name)} appear here soon after they end.`),
            html("p", withCode("To profile one, add `--profile-mpi=summary` to srun or sbatch.")));
    }
    /** @param {string} text @param {string[]} lines */
    const step = (text, ...lines) =>
        html("li", withCode(text), html("pre", lines.map(line => html("div", line))));
    return stateCard("No jobs have arrived yet", html("ol",
        step("On this server, make a token for the cluster, by its `ClusterName`:",
            "jobprof-server --db DB token --role upload CLUSTER"),
        step("On each node, put it in a file of root's with mode 0600, and add to `jobprof.conf`:",
            `server_url = ${SITE_URL.href}`, "token_file = /etc/jobprof.token"),
        step("Each job is then sent when it ends. To retry what fails, and to check the set-up:",
            "systemctl enable --now jobprof-upload.timer", "jobprof check")),
    html("p", withCode("`jobprof-server import` takes in report folders that you already have.")));
}

/** @param {Scope} scope */
function noMatchState({address, menus}) {
    const {view, order, days, from, to, ...filters} = address;
    const isAllTime = days === "all" && !from && !to;
    return stateCard("No jobs match",
        html("p", `The jobs here ended from ${textOf(menus.first_day)} to `,
            `${textOf(menus.last_day)}.`),
        actions(!isAllTime &&
            siteLink(changedUrl({days: "all", from: "", to: ""}), "Look at all time"),
        Object.keys(filters).length > 0 &&
            siteLink(siteUrl("", {view, order, days, from, to}), "Clear the filters")));
}
