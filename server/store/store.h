/* The database as the server's threads share it: a few connections, each lent for a moment. */
#ifndef JOBPROF_SERVER_STORE_STORE_H
#define JOBPROF_SERVER_STORE_STORE_H

#include "server/store/db.h"

enum purpose {
    TO_READ,
    TO_WRITE,
    PURPOSES
};

struct store;

struct store *store_open(const char *location, bool may_create, struct error *err);

/* No connection may be out. */
void store_close(struct store *store);

struct loan {
    struct db *db; /* NULL if none could be had */
    struct slot *slot;
};

/* Waits a bounded time for its turn, and connects again if the connection was lost. A thread that
 * has a loan must not ask for another. */
struct loan store_borrow(struct store *store, enum purpose purpose, struct error *err);
void loan_end(struct loan *loan);

typedef struct loan loan_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(loan_t, loan_end)

#endif
