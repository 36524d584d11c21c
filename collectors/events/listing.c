#include "collectors/events/listing.h"

#include <jansson.h>

#include "collectors/counters/counting.h"
#include "common/text.h"

static json_t *json_of(const struct entry *entry)
{
    g_autofree char *name = text_printable(entry->name);
    g_autofree char *description = text_printable(entry->description);
    return json_pack("{s:s, s:s}", "name", name, "description", description);
}

/* Sorts the source's events into those that open and those that do not. `reason` is the first's. */
static void try_events(const struct source *source, const struct machine *machine, json_t *working,
                       json_t *failing, struct event_label *reason)
{
    g_autoptr(GArray) entries = entries_new();
    if (source->list)
        source->list(machine, entries);
    int error = 0;
    bool has_tried = false;
    for (guint i = 0; i < entries->len; i++) {
        const struct entry *entry = &g_array_index(entries, struct entry, i);
        struct event event = {0};
        if (!source->resolve(entry->name, machine, &event) || !event.code_count)
            continue;
        if (!has_tried || !source->is_slow_to_open)
            error = counting_try(event.codes[0]);
        if (error && !has_tried)
            counting_explain(reason, event.codes[0], error);
        has_tried = true;
        json_array_append_new(error ? failing : working, json_of(entry));
    }
}

static void add_kind(json_t *kinds, const struct source *source, const struct machine *machine)
{
    json_t *working = json_array();
    json_t *failing = json_array();
    struct event_label reason = {0};
    const char *obstacle = source->obstacle ? source->obstacle(machine) : NULL;
    try_events(source, machine, working, failing, &reason);
    bool works = json_array_size(working) > 0;
    if (works)
        reason = (struct event_label){0};
    if (works || obstacle || *reason.why)
        json_array_append_new(kinds, json_pack("{s:s, s:s, s:s, s:O}", "title", source->title,
                                               "why", obstacle ? obstacle : reason.why, "remedy",
                                               reason.remedy, "events", works ? working : failing));
    json_decref(working);
    json_decref(failing);
}

void listing_print(const struct machine *machine)
{
    json_t *kinds = json_array();
    for (const struct source *const *source = sources; *source; source++)
        add_kind(kinds, *source, machine);
    json_dumpf(kinds, stdout, JSON_COMPACT);
    json_decref(kinds);
}
