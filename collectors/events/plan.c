#include "collectors/events/plan.h"

#include "collectors/events/hardware/hardware.h"
#include "collectors/events/resolve.h"

#define SEPARATORS ", \t\r\n"

/* Nothing separates between the slashes of PMU/TERMS/. */
static size_t name_length(const char *text)
{
    size_t length = strcspn(text, SEPARATORS "/");
    const char *closing = text[length] == '/' ? strchr(text + length + 1, '/') : NULL;
    if (closing)
        length = (size_t)(closing - text);
    return length + strcspn(text + length, SEPARATORS);
}

static GPtrArray *distinct_names(const char *list)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    while (*(list += strspn(list, SEPARATORS))) {
        g_autofree char *name = g_strndup(list, name_length(list));
        list += strlen(name);
        if (g_hash_table_contains(seen, name))
            continue;
        g_hash_table_add(seen, name);
        g_ptr_array_add(names, g_steal_pointer(&name));
    }
    return names;
}

/* A name that is too long is cut between characters. */
static struct event event_named(const char *name)
{
    struct event event = {.label.role = EVENT_NAMED};
    size_t length = strnlen(name, EVENT_NAME_SIZE - 1);
    while (length > EVENT_NAME_SIZE - 4 && (name[length] & 0xc0) == 0x80)
        length--;
    memcpy(event.label.name, name, length);
    return event;
}

static void add_named(GArray *plan, const char *name, const struct machine *machine)
{
    struct event event = event_named(name);
    if (strlen(name) < EVENT_NAME_SIZE)
        event_resolve(&event, machine);
    else
        event_refuse(&event, "the name is too long", "Give the event as a raw code.");
    g_array_append_val(plan, event);
}

static void add_left_out(GArray *plan, const char *name, guint later_count)
{
    struct event event = event_named(name);
    g_autofree char *why = g_strdup_printf(
        "jobprof takes at most %d events, so it left out this one and the %u after it", MAX_PLANNED,
        later_count);
    event_refuse(&event, why, "Count the rest in another run.");
    g_array_append_val(plan, event);
}

GArray *plan_make(const char *list, bool with_hardware, const struct machine *machine)
{
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(struct event));
    if (with_hardware)
        hardware_add_terms(terms, machine);
    g_autoptr(GPtrArray) names = distinct_names(list);
    guint room = MAX_PLANNED - terms->len;
    guint taken = names->len <= room ? names->len : room - 1;

    GArray *plan = g_array_new(FALSE, FALSE, sizeof(struct event));
    for (guint i = 0; i < taken; i++)
        add_named(plan, names->pdata[i], machine);
    g_array_append_vals(plan, terms->data, terms->len);
    if (taken < names->len)
        add_left_out(plan, names->pdata[taken], names->len - taken - 1);
    return plan;
}
