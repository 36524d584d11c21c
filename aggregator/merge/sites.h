/* A run's call sites. Two calls are at the same place if they have the same function, file and
 * line, or without those the same module and offset. So neither where a module was loaded nor how
 * often the compiler has copied a line makes a difference. */
#ifndef JOBPROF_AGGREGATOR_MERGE_SITES_H
#define JOBPROF_AGGREGATOR_MERGE_SITES_H

#include <glib.h>
#include <stdbool.h>

#include "formats/part.h"

/* A job's places, each once, so that they can be compared as pointers. */
struct place_book {
    GHashTable *places; /* struct part_place */
    GPtrArray *of_part; /* by number: an array of the place and those that it was inlined into */
};

void place_book_open(struct place_book *book);
void place_book_begin_part(struct place_book *book);
void place_book_add(struct place_book *book, const struct part_place *place);
void place_book_close(struct place_book *book);

/* With the functions that were inlined. */
#define MAX_STACK_PLACES (2 * STACK_DEPTH)

/* The places of a stack of the current part, the innermost first. Returns their number. */
size_t place_book_list(const struct place_book *book, const uint32_t *numbers, uint32_t frames,
                       const struct part_place *places[MAX_STACK_PLACES]);

struct call_site {
    const struct part_place *place; /* NULL for the sites that a rank had no room for */
    struct part_call_site sum;      /* without its places */
    GHashTable *stacks;             /* time, by GBytes of the places above */
    unsigned ranks;
    unsigned last_rank;
};

/* A set of struct call_site. */
GHashTable *sites_create(void);

/* `rank` is any number that is the same for one rank's sites, and not 0. */
void sites_add(GHashTable *sites, const struct place_book *book, const struct part_call_site *site,
               unsigned rank);

/* The one with the most time first. */
GPtrArray *sites_by_time(GHashTable *sites);

struct call_stack {
    const struct part_place *const *places; /* above the site, the innermost first */
    size_t count;
    uint64_t time_ns;
};

struct call_stack site_costliest_stack(const struct call_site *site);

#endif
