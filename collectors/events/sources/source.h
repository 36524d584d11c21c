/* The kinds of event names. Each kind is a source, and a row of the table in source.c. */
#ifndef JOBPROF_COLLECTORS_EVENTS_SOURCES_SOURCE_H
#define JOBPROF_COLLECTORS_EVENTS_SOURCES_SOURCE_H

#include <glib.h>
#include <stdbool.h>

#include "collectors/counters/core_types.h"

struct machine {
    const char *root;
    struct core_types core_types;
};

struct entry {
    char *name;
    char *description;
};

struct source {
    const char *title;
    bool reads_modifiers; /* else it is given the name without perf's ":u" and its like */
    bool is_slow_to_open;

    /* Any of the functions may be NULL. */

    /* Returns false if the name is not its own. Else it sets the codes, or refuses the event.
     */
    bool (*resolve)(const char *name, const struct machine *machine, struct event *event);

    /* Adds its names with entries_add. */
    void (*list)(const struct machine *machine, GArray *entries);

    /* Why it knows no name at all here, or NULL. */
    const char *(*obstacle)(const struct machine *machine);
};

extern const struct source software_source;
extern const struct source generic_source;
extern const struct source cache_source;
extern const struct source raw_source;
extern const struct source sysfs_source;
extern const struct source libpfm_source;
extern const struct source tracepoint_source;

/* In the order in which they are asked. It ends with NULL. */
extern const struct source *const sources[];

#define COUNT_IT_WITH_PERF "Ask for --perf-access, and count it with perf."
#define NOT_A_CORE_EVENT "it is not an event of a core, so it cannot be counted for one task"
#define NEEDS_CONFIG1 "it needs a second register (config1), which jobprof does not set"
#define USER_SPACE_ONLY "jobprof counts hardware events in user space only"

/* With a remedy of "", the caller offers the nearest names. Returns true, for `resolve` to pass on.
 */
bool event_refuse(struct event *event, const char *why, const char *remedy);

/* An array of struct entry, for g_array_unref. */
GArray *entries_new(void);
void entries_add(GArray *entries, const char *name, const char *description);

#endif
