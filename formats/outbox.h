/* A node's outbox, OUTBOX_DIR/NODE, and what is remembered about it. docs/formats.md describes it.
 * The caller has made sure that only root can change the folder. */
#ifndef JOBPROF_FORMATS_OUTBOX_H
#define JOBPROF_FORMATS_OUTBOX_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

#define OUTBOX_STATE_FORMAT 1

/* Folders in it, for entries that the server does not take yet, and for those set aside. */
#define OUTBOX_DEFERRED "deferred"
#define OUTBOX_REFUSED "refused"

/* After the name of an entry that was set aside. */
#define REASON_SUFFIX ".reason"

#define CAUSE_SIZE 1024

/* All zero unless the last try has failed. */
struct setback {
    int64_t count; /* in a row */
    int64_t last_unix_s;
    int64_t next_unix_s;
    int64_t settings_hash; /* a try with other settings need not wait */
    char cause[CAUSE_SIZE];
};

struct outbox_state {
    int64_t bytes;          /* a running sum, which spares each job a look at all the files */
    int64_t counted_unix_s; /* when it was last taken from the files, or 0 */
    int64_t dropped;        /* entries that found the outbox full */
    int64_t dropped_unix_s;
    struct setback failure;  /* of a whole request */
    struct setback deferral; /* of the entries in OUTBOX_DEFERRED */
};

/* A state that is missing or damaged is all zero. That costs a recount, and one early try. */
void outbox_read_state(const char *outbox, struct outbox_state *state);

/* Whoever changes the state, or adds or removes files, does so between these two. The first waits
 * for its turn, and returns the descriptor that holds it. */
int outbox_begin(const char *outbox, struct outbox_state *state, struct error *err);
void outbox_end(const char *outbox, int turn, const struct outbox_state *state);

/* Locks a folder in the outbox, which it makes. Returns the descriptor, or -1 with errno. */
int outbox_lock(const char *outbox, const char *name, bool waits, struct error *err);

/* What a file of this size counts for: whole blocks, since most entries are far smaller. */
int64_t outbox_room_for(int64_t size);

struct outbox_tally {
    int64_t entries;
    int64_t bytes; /* of all files */
    int64_t oldest_unix_s;
};

/* Looks at each file in one folder of the outbox, which is "." for the outbox itself. */
struct outbox_tally outbox_tally(const char *outbox, const char *folder);

/* The names of the entries there, those of the oldest jobs first. A missing folder has none. */
GPtrArray *outbox_entries(const char *outbox, const char *folder, struct error *err);

/* The paths of the nodes' outboxes. A missing outbox_dir has none. */
GPtrArray *outbox_list(const char *outbox_dir, struct error *err);

#endif
