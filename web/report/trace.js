"use strict";
/* What a run's trace shows: who kept whom waiting for a message. */

/** @param {string} title @param {string} meaning @param {Json} side */
function lateWaitsTable(title, meaning, side) {
    const waits = objectsOf(side.waits);
    /** @param {Json} wait */
    const average = wait => ratioOf(wait.wait_s, wait.calls);
    return waits.length > 0 && sortableTable([
        figureColumn(title, "late_rank", rankLabel, {meaning}),
        textColumn("Node", wait => wait.late_node),
        figureColumn("Held up rank", "rank", rankLabel),
        functionColumn("In"),
        calledFromColumn(),
        figureColumn("Calls", "calls", countLabel,
            {meaning: "How many of them waited for 10 us or more."}),
        figureColumn("Waited", "wait_s", secondsLabel),
        {title: "On average", value: average, cell: wait => secondsLabel(average(wait))},
    ], waits, 6);
}

/** @param {Json} messages */
function matchingNotes(messages) {
    const waited = (/** @type {unknown} */ side) => secondsLabel(objectOf(side).wait_s);
    return [
        messages.cut === true &&
            `Only its first ${secondsLabel(messages.span_s)} of messages were read for this page.`,
        `Matched: ${nounLabel(messages.links, "message")}.`,
        Boolean(figureOf(messages.unmatched_sends) || figureOf(messages.unmatched_receives)) &&
            `Unmatched: ${nounLabel(messages.unmatched_sends, "send")} and ` +
            `${nounLabel(messages.unmatched_receives, "receive")}.`,
        `In all, ranks waited ${waited(messages.late_senders)} for senders and ` +
            `${waited(messages.late_receivers)} for receivers.`,
        Boolean(figureOf(messages.clock_error_s)) &&
            `Its clocks were aligned to within about ${secondsLabel(messages.clock_error_s)}.`,
    ];
}

/** @param {Json} run */
function lateMessagesSection(run) {
    if (!run.trace)
        return null;
    const trace = objectOf(run.trace);
    const messages = objectOf(trace.messages);
    const lost = figureOf(trace.lost_calls) ?? 0;
    const passedOn = " A rank that only passed a delay on is not named, but the one before it.";
    return html("div",
        lateWaitsTable("Late sender", "The call was waiting before the send began." + passedOn,
            objectOf(messages.late_senders)),
        lateWaitsTable("Late receiver", "The send had to wait for its receive." + passedOn,
            objectOf(messages.late_receivers)),
        note(`The trace has ${nounLabel((figureOf(trace.calls) ?? 0) - lost, "call")} in`,
            `${bytesLabel(trace.bytes)}${lost ? `, and lacks ${countLabel(lost)}` : ""}.`,
            ...(trace.messages ? matchingNotes(messages) : []),
            "`jobprof export --format=perfetto` writes it for a viewer."));
}
