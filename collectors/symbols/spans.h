/* Ranges of addresses that do not overlap, such as a file's functions, for a quick search. */
#ifndef JOBPROF_COLLECTORS_SYMBOLS_SPANS_H
#define JOBPROF_COLLECTORS_SYMBOLS_SPANS_H

#include <gelf.h>
#include <glib.h>

struct span {
    uint64_t start;
    uint64_t size;
    const char *name; /* may be NULL */
    size_t index;     /* for the owner's use */
};

GArray *spans_create(void);
void spans_add(GArray *spans, struct span span);

/* Adds it if it is a function's, and that has a size. The name is not copied. */
void spans_add_symbol(GArray *spans, const GElf_Sym *symbol, uint64_t address, const char *name);

/* Of those with the same start it keeps the one with the plainest name. */
void spans_sort(GArray *spans);

/* After that. NULL if none covers the address. */
const struct span *spans_find(const GArray *spans, uint64_t address);

#endif
