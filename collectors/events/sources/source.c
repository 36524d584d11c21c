#include "collectors/events/sources/source.h"

const struct source *const sources[] = {
    &software_source, &generic_source,    &cache_source,  &raw_source,
    &sysfs_source,    &tracepoint_source, &libpfm_source, NULL,
};

bool event_refuse(struct event *event, const char *why, const char *remedy)
{
    *event = (struct event){.label = event->label};
    g_strlcpy(event->label.why, why, sizeof event->label.why);
    g_strlcpy(event->label.remedy, remedy, sizeof event->label.remedy);
    return true;
}

static void clear_entry(void *data)
{
    struct entry *entry = data;
    g_free(entry->name);
    g_free(entry->description);
}

GArray *entries_new(void)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    g_array_set_clear_func(entries, clear_entry);
    return entries;
}

void entries_add(GArray *entries, const char *name, const char *description)
{
    struct entry entry = {g_strdup(name), g_strdup(description)};
    g_array_append_val(entries, entry);
}
