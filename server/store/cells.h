/* The roll-ups that answer the dashboard without reading jobs. A cell is the tally of one scope's
 * jobs that ended in one day or month. A job is in five scopes: its cluster; its account, its
 * partition and its app, each within that cluster; and the jobs that share all its labels. */
#ifndef JOBPROF_SERVER_STORE_CELLS_H
#define JOBPROF_SERVER_STORE_CELLS_H

#include "server/store/db.h"
#include "server/store/filter.h"

enum span {
    SPAN_DAY,
    SPAN_MONTH,
    SPANS
};

/* A cell's columns, so that a question reads only the topics near its own. */
enum sheet {
    SHEET_TOTALS,
    SHEET_DETAILS,
    SHEET_RANKINGS,
    SHEET_HISTORY,
    SHEETS
};

extern const struct sheet_info {
    const char *column;
    const char *topics;
} sheet_infos[SHEETS];

/* Each kind of scope as the bits of its labels, from the widest to the narrowest. */
#define SCOPE_KINDS 5
extern const unsigned scope_kinds[SCOPE_KINDS];

/* Gives the tally to which the cell that starts on that day is to be added. */
typedef tally_t *tally_chooser(void *context, int64_t day);

/* Reads the whole days that the filter touches, with no cell longer than `longest`. The topics must
 * be of one sheet. */
int cells_read(struct db *db, const struct filter *filter, const char *topics, enum span longest,
               tally_chooser *choose, void *context, struct error *err);

/* The same into one tally, and into a new one. */
int cells_add(struct db *db, const struct filter *filter, const char *topics, tally_t *sum,
              struct error *err);
tally_t *cells_sum(struct db *db, const struct filter *filter, const char *topics,
                   struct error *err);

#endif
