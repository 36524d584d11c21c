/* Tables of records that begin with their key, and belong to the table. */
#ifndef JOBPROF_EXPORTS_TRACES_KEYED_H
#define JOBPROF_EXPORTS_TRACES_KEYED_H

#include <glib.h>
#include <stdint.h>

struct key {
    uint64_t words[4];
};

GHashTable *keyed_create(GDestroyNotify free_record);

/* Adds a record that is zeroed but for the key. */
void *keyed_add(GHashTable *table, const struct key *key, size_t size);

#endif
