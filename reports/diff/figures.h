/* The single figures that are set side by side. */
#ifndef JOBPROF_REPORTS_DIFF_FIGURES_H
#define JOBPROF_REPORTS_DIFF_FIGURES_H

#include "reports/diff/sides.h"

enum unit {
    UNIT_SHARE,
    UNIT_SECONDS,
    UNIT_BYTES,
    UNIT_JOULES,
    UNIT_COUNT,
    UNIT_PLAIN
};

struct figure_kind {
    const char *key;
    const char *label;
    enum unit unit;
    const char *path;           /* from the run, or from the summary */
    const char *estimated_path; /* of a member that is true for an estimate; may be NULL */
};

/* Each ends with a NULL key. */
extern const struct figure_kind run_figures[];
extern const struct figure_kind job_figures[];

/* For each kind {"a", "b", "estimated"}. */
json_t *diff_figures(const struct figure_kind *kinds, const json_t *of_a, const json_t *of_b);
json_t *diff_counters(const struct side sides[2]);

/* What is known of both runs, and differs. */
json_t *diff_setup(const struct side sides[2]);

/* null if a summary is from before there were findings. */
json_t *diff_findings(const struct side sides[2]);

#endif
