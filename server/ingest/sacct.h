/* Slurm's accounting, as `sacct --parsable2` prints it. sacct.c reads its lines into records, and
 * accounting.c puts those together as the entries that a node would have sent. */
#ifndef JOBPROF_SERVER_INGEST_SACCT_H
#define JOBPROF_SERVER_INGEST_SACCT_H

#include "server/ingest/entry.h"

/* An allocation that has ended. Slurm has one for each attempt of a job, for each component of a
 * heterogeneous job, and for each size of one that has shrunk. What is not known is NULL or 0. */
struct allocation {
    size_t line;
    const char *cluster;
    int64_t id; /* the leader's, for a component */
    int64_t component;
    const char *array_id;
    const char *user;
    int64_t uid; /* may be UNKNOWN_UID */
    const char *name;
    const char *account;
    const char *partition;
    const char *state;
    const char *node_list;
    int64_t attempt;
    int64_t start;
    int64_t end;
    int64_t suspended_s;
    int64_t time_limit_s;
    int64_t nodes;
    int64_t cpus;
    int64_t cpu_s; /* only once several have been put together */
};

struct accounting {
    /* The caller sets these three. */
    const char *source;  /* what messages call the input */
    const char *cluster; /* for input without that column; may be NULL */
    GTimeZone *zone;     /* of times that name none */

    GArray *allocations;
    GStringChunk *texts; /* owns their strings */
    bool has_local_times;
    size_t unended; /* lines of jobs that wait, still run, or never ran */
    size_t refused; /* lines that could not be used */
};

/* Fails only if the input as a whole cannot be used. Clear the accounting whatever it returns. */
int sacct_read(struct accounting *accounting, FILE *input, struct error *err);
void accounting_clear(struct accounting *accounting);

typedef struct accounting accounting_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(accounting_t, accounting_clear)

/* Counts the line, and logs the cause unless many have been logged. */
void accounting_refuse(struct accounting *accounting, size_t line, const struct error *cause);

/* Leaves one allocation for each attempt of a job. */
void accounting_join(struct accounting *accounting);

int allocation_add_entry(GPtrArray *entries, const struct allocation *allocation,
                         struct error *err);

#endif
