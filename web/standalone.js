"use strict";
/* Starts report.html, which carries its summary. */

function showOwnSummary() {
    const summary = JSON.parse(document.getElementById("summary")?.textContent ?? "");
    document.title = printable(`${jobTitle(summary)} · jobprof`);
    renderReport(document.querySelector("main") ?? document.body, summary);
}

addEventListener("hashchange", showOwnSummary);
showOwnSummary();
