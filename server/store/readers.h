/* The users whom the digest writes to: when it last did, and whether they want it. */
#ifndef JOBPROF_SERVER_STORE_READERS_H
#define JOBPROF_SERVER_STORE_READERS_H

#include "server/store/db.h"

/* Whether it is a reader's turn for a letter. */
typedef struct turn {
    char *secret; /* with which the reader opts out; NULL if no letter is due */
    bool has_opted_out;
    int64_t last_sent;
} turn_t;

/* Notes a letter as sent, if one is due. That comes before the sending, so that two digests at once
 * do not both write. A trial notes nothing. */
int reader_claim(struct db *db, const char *user, bool is_trial, struct turn *turn,
                 struct error *err);

/* For a letter that could not be sent. */
int reader_release(struct db *db, const char *user, const struct turn *turn, struct error *err);

void turn_clear(struct turn *turn);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(turn_t, turn_clear)

int reader_choose(struct db *db, const char *user, bool opts_out, struct error *err);

#endif
