/* Turns messages between two clocks into sightings. A message says only that its arrival was not
 * before its start, so the quickest in each direction count. */
#ifndef JOBPROF_AGGREGATOR_CLOCKS_BOUNDS_H
#define JOBPROF_AGGREGATOR_CLOCKS_BOUNDS_H

#include "aggregator/clocks/clocks.h"

struct bound {
    int64_t ns[2];
    bool is_outward; /* from the first clock to the second */
};

/* There must be a bound. Reorders them. */
void clocks_add_bounds(struct clocks *clocks, unsigned one, unsigned other, GArray *bounds);

#endif
