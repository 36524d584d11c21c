/* A run's samples as a tree of calls, with the sums for each function, line and kind of library. */
#ifndef JOBPROF_AGGREGATOR_TOPICS_SAMPLES_PROFILE_H
#define JOBPROF_AGGREGATOR_TOPICS_SAMPLES_PROFILE_H

#include "aggregator/topics/samples/samples.h"
#include "formats/frames.h"

/* Functions are told apart by name and module, and so an inlined copy is the same function. */
struct hot_function {
    struct frame frame; /* with no line, and as inlined only if it always was */
    enum kind own_kind;
    double samples; /* in itself */
    double total_samples;
    double samples_as[KIND_COUNT];
    double
        with_libraries; /* and in what it calls, down to other code of the program's or a runtime */
    double serial_samples;               /* those of the last that were in no parallel region */
    double io_samples;                   /* those in calls that read, write or format */
    bool does_io;                        /* it is such a call */
    const struct hot_line *hottest_line; /* may be NULL */
    const struct sampled_stack *counted_in;
};

struct hot_line {
    const struct hot_function *function;
    const char *file;
    uint32_t line;
    double samples;
};

struct hot_call {
    const struct hot_function *function; /* NULL at the root */
    enum kind kind;
    double total_samples;
    GPtrArray *callees; /* by name; NULL if there are none */
};

struct profile {
    struct hot_call root;
    struct map *functions; /* these two with the most samples first */
    struct map *lines;
    double samples_as[KIND_COUNT];
    double cut_samples;
    double ownerless_as[KIND_COUNT]; /* that are in no function's with_libraries */
    double light_samples;            /* if there are any, all others here are weights */
    double time_ns;                  /* or NAN */
    double unowned_samples;          /* of its steps, and in no run */
    struct map *calls;
};

/* NULL unless one of its steps was sampled on some node. The job keeps it until it is asked for
 * another run's, or told to forget it. */
const struct profile *profile_of_run(const struct run *run);

void forget_profile(const struct job *job);

/* The user's function from which most of the time in that kind of code is called, or NULL. */
const struct hot_function *busiest_caller_of(const struct profile *profile, enum kind kind);

/* Adds to `missing` why there is no profile, which is then NULL, or what it lacks. */
void explain_profile(json_t *missing, const struct run *run, const struct profile *profile);

#endif
