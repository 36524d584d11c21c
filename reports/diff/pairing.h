/* Which of A's runs goes with which of B's. */
#ifndef JOBPROF_REPORTS_DIFF_PAIRING_H
#define JOBPROF_REPORTS_DIFF_PAIRING_H

#include "reports/diff/diff.h"

/* A run that has no partner is paired with NULL. */
struct pairing {
    const json_t *runs[2];
};

/* A program's first run in A with its first in B, and so on, within each job's last attempt. */
GArray *pair_runs(const struct diff_job jobs[2]);

/* The runs that the user has named, or their partners; else the pair whose time changed most; else
 * each job's costliest. */
int choose_runs(struct pairing *chosen, const struct diff_job jobs[2], const GArray *pairings,
                struct error *err);

#endif
