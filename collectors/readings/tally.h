/* Adds up readings of a counter that may wrap, or of a level over time. Uses libc alone. */
#ifndef JOBPROF_COLLECTORS_READINGS_TALLY_H
#define JOBPROF_COLLECTORS_READINGS_TALLY_H

#include <stdbool.h>

#include "formats/part.h"

struct tally {
    double scale;   /* of a reading's unit, such as 1e-6 for microjoules */
    uint64_t range; /* where a counter wraps, or 0 if it never does */
    bool is_level;  /* like watts: each reading stands for the seconds since the one before */

    bool has_begun;
    bool is_failing;
    uint64_t last;
    uint64_t last_ns;
    double sum;
};

/* A reading that failed is NOT_MEASURED. The next one makes up for it, if it comes soon. */
void tally_add(struct tally *tally, uint64_t reading, uint64_t now_ns);

/* NAN unless it covers all the time from the first reading to the last. */
double tally_total(const struct tally *tally);

/* Also NAN for 0: nothing runs on no energy, so that is a meter which does not move. */
double tally_joules(const struct tally *tally);

#endif
