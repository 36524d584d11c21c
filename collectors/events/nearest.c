#include "collectors/events/nearest.h"

#include <stdlib.h>

#include "common/spelling.h"

_Static_assert(EVENT_NAME_SIZE <= SPELLING_SIZE, "what is typed can be compared");

#define MAX_OFFERS 3
#define MAX_EDITS 6
#define SHORTEST_PART 4
#define FAR (MAX_EDITS + 2)

/* perf and the vendors differ in their separators, so those cost nothing. */
static char *simplified(const char *name)
{
    return g_strdelimit(g_ascii_strdown(name, -1), "_:.", '-');
}

static int edits_if_few(const char *known, const char *typed)
{
    int length = (int)strlen(typed);
    int allowed = CLAMP(length / 3, 1, MAX_EDITS);
    int edits = abs((int)strlen(known) - length) > allowed ? FAR : edits_between(known, typed);
    return edits <= allowed ? edits : FAR;
}

/* What was typed may lack the unit mask, or be only a part of a name. */
static int distance_to(const char *name, const char *typed)
{
    g_autofree char *known = simplified(name);
    int distance = edits_if_few(known, typed);
    if (distance == FAR && strlen(typed) >= SHORTEST_PART && strstr(known, typed))
        distance = FAR - 1;
    size_t event_length = strcspn(name, ":");
    if (!name[event_length])
        return distance;
    known[event_length] = '\0';
    int to_event = edits_if_few(known, typed);
    return MIN(distance, to_event);
}

static char *joined(const char *const *names, int count)
{
    GString *text = g_string_new(names[0]);
    for (int i = 1; i < count; i++)
        g_string_append_printf(text, "%s%s", i == count - 1 ? " or " : ", ", names[i]);
    return g_string_free(text, FALSE);
}

char *nearest_names(const char *name, const GArray *entries)
{
    g_autofree char *typed = simplified(name);
    const char *offers[MAX_OFFERS + 1] = {0};
    int count = 0;
    int least = FAR - 1;
    for (guint i = 0; i < entries->len; i++) {
        const char *known = g_array_index(entries, struct entry, i).name;
        int distance = distance_to(known, typed);
        if (distance < least) {
            least = distance;
            count = 0;
        }
        offers[count] = NULL;
        if (distance == least && count < MAX_OFFERS && !g_strv_contains(offers, known))
            offers[count++] = known;
    }
    return count ? joined(offers, count) : NULL;
}
