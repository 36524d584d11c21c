/* server/ingest/ reads what comes from outside into entries, on their way into the database. An
 * entry has an identity, which root's envelope vouches for, and a profile, which a user wrote. */
#ifndef JOBPROF_SERVER_INGEST_ENTRY_H
#define JOBPROF_SERVER_INGEST_ENTRY_H

#include <glib.h>

#include "server/ingest/profile.h"

/* Why a job that only Slurm's accounting tells of has no summary. */
#define UNDELIVERED "undelivered"

enum outcome {
    OUTCOME_STORED,
    OUTCOME_DUPLICATE,
    OUTCOME_REFUSED,
    OUTCOME_DEFERRED,
    OUTCOMES,
    OUTCOME_PENDING /* good, and yet to be written */
};

extern const char *const outcome_names[OUTCOMES];

struct entry {
    enum outcome outcome;
    char *remark; /* for the sender; may be NULL */
    struct identity identity;
    struct profile profile;
    int64_t revision;
    GBytes *parts;      /* NULL if its node took the summary for that of the whole job */
    bool has_corrected; /* a job that was there has taken its identity */
};

/* Holds struct entry pointers, and frees them. */
GPtrArray *entries_create(void);

enum split_fault {
    SPLIT_MALFORMED = -1,
    SPLIT_TOO_LARGE = -2
};

/* Adds the entries that lie end to end in the text. Those of another cluster than this one, unless
 * it is NULL, are deferred. Returns 0 or an enum split_fault. */
int entries_split(GPtrArray *entries, const char *text, size_t size, const char *cluster,
                  struct error *err);

/* The serving process does not look into the parts that came with an entry. Each is one zstd frame.
 * Returns a GBytes for each, up to that many or to the first bytes that are no frame. */
GPtrArray *parts_split(GBytes *parts, guint most);

/* A report folder's summary.json as an entry. No envelope vouches for it, so its identity and its
 * allocation are its own word, and give way to any upload's. */
int report_add_entry(GPtrArray *entries, const char *summary_path, struct error *err);

#endif
