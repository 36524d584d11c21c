#include "collectors/events/resolve.h"

#include <linux/perf_event.h>

#include "collectors/events/nearest.h"

/* perf's modifiers follow a colon, or the slash that ends the terms. Cuts them off the name. */
static char *take_modifiers(char *name)
{
    char *mark = strrchr(name, strchr(name, '/') ? '/' : ':');
    char *letters = mark ? mark + 1 : NULL;
    if (letters && *mark == '/' && *letters == ':')
        letters++;
    if (!letters || !*letters || letters[strspn(letters, "ukhpUKHPGIDSWeb")])
        return NULL;
    char *modifiers = g_ascii_strdown(letters, -1);
    mark[*mark == '/'] = '\0';
    return modifiers;
}

/* ":u" says what is done anyway, but the kernel's own events are counted in the kernel too. */
static void check_modifiers(struct event *event, const char *modifiers)
{
    uint32_t type = event->codes[0].type;
    bool is_hardware = type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT;
    if (is_hardware && strpbrk(modifiers, "kh"))
        event_refuse(event, USER_SPACE_ONLY, COUNT_IT_WITH_PERF);
    else if (!is_hardware || !g_str_equal(modifiers, "u"))
        event_refuse(event, "jobprof cannot apply this modifier", "Name the event without it.");
}

static bool ask_sources(struct event *event, const char *bare_name, const char *modifiers,
                        const struct machine *machine)
{
    for (const struct source *const *each = sources; *each; each++) {
        const struct source *source = *each;
        const char *name = source->reads_modifiers ? event->label.name : bare_name;
        if (!source->resolve || !source->resolve(name, machine, event))
            continue;
        if (event->code_count && modifiers && !source->reads_modifiers)
            check_modifiers(event, modifiers);
        return true;
    }
    return false;
}

static bool looks_like_tracepoint(const char *name)
{
    return g_regex_match_simple("^[a-z0-9_]+:[a-z0-9_]+$", name, 0, 0);
}

static void refuse_unknown(struct event *event, const char *name, const struct machine *machine)
{
    g_autoptr(GString) why = g_string_new("no event has this name");
    const char *no_vendors = libpfm_source.obstacle(machine);
    const char *no_tracepoints = tracepoint_source.obstacle(machine);
    if (no_vendors)
        g_string_append_printf(why, "; vendors' names are unknown, since %s", no_vendors);
    if (no_tracepoints && looks_like_tracepoint(name))
        g_string_append_printf(why, "; tracepoints are unknown, since %s", no_tracepoints);
    event_refuse(event, why->str, "");
}

/* Listed once, however many names are misspelt. */
static const GArray *all_entries(const struct machine *machine)
{
    static GArray *entries;
    if (entries)
        return entries;
    entries = entries_new();
    for (const struct source *const *each = sources; *each; each++) {
        if ((*each)->list)
            (*each)->list(machine, entries);
    }
    return entries;
}

static void offer_nearest(struct event_label *label, const char *name,
                          const struct machine *machine)
{
    const char *pmu_end = strstr(name, "::");
    g_autofree char *names = nearest_names(pmu_end ? pmu_end + 2 : name, all_entries(machine));
    if (names)
        g_snprintf(label->remedy, sizeof label->remedy, "Did you mean %s?", names);
    else
        g_strlcpy(label->remedy, "`jobprof events` on the node lists what it has.",
                  sizeof label->remedy);
}

void event_resolve(struct event *event, const struct machine *machine)
{
    g_autofree char *bare_name = g_strdup(event->label.name);
    g_autofree char *modifiers = take_modifiers(bare_name);
    if (!ask_sources(event, bare_name, modifiers, machine))
        refuse_unknown(event, bare_name, machine);
    if (!event->code_count && !*event->label.remedy)
        offer_nearest(&event->label, bare_name, machine);
}
