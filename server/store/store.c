#include "server/store/store.h"

#include "server/limits.h"

#define CONNECTIONS 4

struct slot {
    struct db *db; /* NULL until it is needed */
    GAsyncQueue *pool;
};

struct store {
    char *location;
    GAsyncQueue *pools[PURPOSES];
    struct slot slots[PURPOSES][CONNECTIONS];
};

struct store *store_open(const char *location, bool may_create, struct error *err)
{
    struct db *db = db_open(location, may_create, err);
    if (!db)
        return NULL;
    struct store *store = g_new0(struct store, 1);
    store->location = g_strdup(location);
    store->slots[TO_WRITE][0].db = db;
    for (int purpose = 0; purpose < PURPOSES; purpose++) {
        int count = purpose == TO_WRITE && !db_is_postgres(location) ? 1 : CONNECTIONS;
        store->pools[purpose] = g_async_queue_new();
        for (int i = 0; i < count; i++) {
            store->slots[purpose][i].pool = store->pools[purpose];
            g_async_queue_push(store->pools[purpose], &store->slots[purpose][i]);
        }
    }
    return store;
}

void store_close(struct store *store)
{
    for (int purpose = 0; purpose < PURPOSES; purpose++) {
        for (int i = 0; i < CONNECTIONS; i++)
            g_clear_pointer(&store->slots[purpose][i].db, db_close);
        g_async_queue_unref(store->pools[purpose]);
    }
    g_free(store->location);
    g_free(store);
}

struct loan store_borrow(struct store *store, enum purpose purpose, struct error *err)
{
    struct slot *slot =
        g_async_queue_timeout_pop(store->pools[purpose], (guint64)WAIT_SECONDS * G_USEC_PER_SEC);
    if (!slot) {
        fail(err, "the database has been busy for %d s", WAIT_SECONDS);
        return (struct loan){0};
    }
    if (slot->db && !db_is_alive(slot->db))
        g_clear_pointer(&slot->db, db_close);
    if (!slot->db)
        slot->db = db_open(store->location, false, err);
    return (struct loan){slot->db, slot};
}

void loan_end(struct loan *loan)
{
    /* To the front, since the connection that was last used has the warmest cache. */
    if (loan->slot)
        g_async_queue_push_front(loan->slot->pool, loan->slot);
    *loan = (struct loan){0};
}
