#include "collectors/events/listing.h"

#include <errno.h>
#include <jansson.h>

#include "collectors/counters/counting.h"
#include "common/text.h"

static json_t *json_of(const struct entry *entry)
{
    g_autofree char *name = text_printable(entry->name);
    g_autofree char *description = text_printable(entry->description);
    return json_pack("{s:s, s:s}", "name", name, "description", description);
}

struct trial {
    json_t *working;
    json_t *failing;
    int first_error;
    struct event_label reason; /* for first_error */
};

static void try_events(const struct source *source, const struct machine *machine,
                       struct trial *trial)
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
        has_tried = true;
        if (error && !trial->first_error) {
            trial->first_error = error;
            counting_explain(&trial->reason, event.codes[0], error);
        }
        json_array_append_new(error ? trial->failing : trial->working, json_of(entry));
    }
}

static void add_kind(json_t *kinds, const char *title, json_t *events, const char *why,
                     const char *remedy, bool is_absent)
{
    json_array_append_new(kinds,
                          json_pack("{s:s, s:O, s:s, s:s, s:b}", "title", title, "events", events,
                                    "why", why, "remedy", remedy, "absent", is_absent));
}

static void add_source(json_t *kinds, const struct source *source, const struct machine *machine)
{
    struct trial trial = {.working = json_array(), .failing = json_array()};
    const char *obstacle = source->obstacle ? source->obstacle(machine) : NULL;
    try_events(source, machine, &trial);
    bool is_forbidden = trial.first_error == EACCES || trial.first_error == EPERM;
    bool some_work = json_array_size(trial.working) > 0;
    g_autofree char *title = g_strconcat(source->title, some_work ? ", with permission" : "", NULL);
    if (some_work)
        add_kind(kinds, source->title, trial.working, "", "", false);
    if (is_forbidden || (trial.first_error && !some_work))
        add_kind(kinds, title, trial.failing, trial.reason.why, trial.reason.remedy, !is_forbidden);
    if (obstacle)
        add_kind(kinds, source->title, trial.failing, obstacle, "", true);
    json_decref(trial.working);
    json_decref(trial.failing);
}

void listing_print(const struct machine *machine)
{
    json_t *kinds = json_array();
    for (const struct source *const *source = sources; *source; source++)
        add_source(kinds, *source, machine);
    json_dumpf(kinds, stdout, JSON_COMPACT);
    json_decref(kinds);
}
