/* A diff's figures, put in words. */
#ifndef JOBPROF_REPORTS_DIFF_VERDICT_H
#define JOBPROF_REPORTS_DIFF_VERDICT_H

#include "reports/diff/sides.h"

/* Adds "change" and "verdict" to a diff that has all its figures. */
void set_verdict(json_t *diff, const struct side sides[2]);

/* A part of the breakdown, like "waiting in MPI_Allreduce". */
void add_part_words(GString *text, const json_t *diff, const json_t *part);

json_t *diff_caveats(const json_t *diff, const struct side sides[2]);

#endif
