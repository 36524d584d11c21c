/* What an envelope says of a job. jobprof-formats(5) describes it. */
#ifndef JOBPROF_SERVER_INGEST_IDENTITY_H
#define JOBPROF_SERVER_INGEST_IDENTITY_H

#include <stdbool.h>

#include "formats/summary.h"

#define UNKNOWN_UID INT64_C(4294967295)

/* How far a node's idea of a job's times may be from slurmctld's. */
#define CLOCK_SLACK_S 10

/* Who vouches for an identity. A higher one replaces a lower, except that the last gives way to
 * slurmctld's. The numbers are stored. */
enum origin {
    ORIGIN_IMPORT,
    ORIGIN_SPOOL,
    ORIGIN_UNSETTLED, /* slurmctld, but the job was requeued or had not ended */
    ORIGIN_CONTROLLER,
    ORIGIN_ACCOUNTING /* sacct */
};

/* What the envelope does not know is NULL or 0. */
struct identity {
    json_t *envelope; /* owns the strings */
    char *line;
    enum origin origin;
    const char *cluster;
    const char *id;
    const char *array_id;
    const char *user;
    const char *name;
    const char *account;
    const char *partition;
    const char *state;
    const char *node_list;
    int64_t uid;
    int64_t attempt;
    int64_t start;
    int64_t end;
    int64_t nodes;
    int64_t cpus; /* at its end */
    int64_t suspended_s;
    int64_t cpu_s; /* that were allocated, if it did not have the same CPUs throughout */
};

/* As Slurm's accounting has them, so without the time for which the job was suspended. */
int64_t identity_elapsed_s(const struct identity *identity);
double identity_cpu_s(const struct identity *identity);

/* Takes over the envelope, also if it fails. The line is the text that it was read from. */
int identity_read(struct identity *identity, json_t *envelope, const char *line, size_t size,
                  struct error *err);

/* Reads a line that has been stored. */
int identity_parse(struct identity *identity, const char *line, struct error *err);

/* The accounting's identity, with what it lacks taken from another of the same attempt. */
int identity_blend(struct identity *blend, const struct identity *accounted,
                   const struct identity *other, struct error *err);

void identity_clear(struct identity *identity);

/* Whether the text can be a cluster's name or a job's id, which are parts of a URL. */
bool is_key_text(const char *text);

/* Reads an object from outside. Its nesting and its number of values are checked first, since they
 * decide how much memory it takes. The error is a predicate, such as "is not a JSON object". */
json_t *object_parse(const char *text, size_t size, struct error *err);

/* A user's name for something, printable and of bounded length. For g_free. */
char *bounded_name(const char *text);

#endif
