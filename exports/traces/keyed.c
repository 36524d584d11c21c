#include "exports/traces/keyed.h"

#include <string.h>

#include "common/hash.h"

static guint hash_key(const void *key)
{
    const uint64_t *words = ((const struct key *)key)->words;
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof(struct key) / sizeof *words; i++)
        hash = hash_mix(hash + words[i]);
    return (guint)hash;
}

static gboolean keys_are_equal(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(struct key)) == 0;
}

GHashTable *keyed_create(GDestroyNotify free_record)
{
    return g_hash_table_new_full(hash_key, keys_are_equal, free_record, NULL);
}

void *keyed_add(GHashTable *table, const struct key *key, size_t size)
{
    struct key *record = g_malloc0(size);
    *record = *key;
    g_hash_table_add(table, record);
    return record;
}
