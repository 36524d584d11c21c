/* The ranks that the others wait for. A manager, or GROMACS's PME ranks, are unlike the rest on
 * purpose, so a rank is compared only with those that have the same mix of calls. */
#ifndef JOBPROF_AGGREGATOR_FINDINGS_LAGGARDS_H
#define JOBPROF_AGGREGATOR_FINDINGS_LAGGARDS_H

#include "aggregator/findings/rule.h"

struct laggards {
    char *rank_set;   /* for g_free; NULL if there are none, and then nothing else is set */
    const char *node; /* that all of them are on, or NULL */
    bool fill_node;   /* they are all of their kind there, and more than one */
    double factor;    /* the slowest one's time outside MPI against the usual rank's */
    bool are_most;    /* of their kind, and so the factor is against the others */
    double cpu_hours; /* that even work would save */
};

struct laggards laggards_find(const struct evidence *evidence);

#endif
