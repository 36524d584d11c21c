/* A user writes the names in a summary, and could fill the cells with ever new ones. So each user
 * may bring only so many that the site has not seen, in any 30 days. */
#ifndef JOBPROF_SERVER_STORE_NAMES_H
#define JOBPROF_SERVER_STORE_NAMES_H

#include "server/store/db.h"
#include "server/store/tally.h"

/* In one job's tally, moves the lines whose names are past the user's quota to OTHER_NAME. */
int names_admit(struct db *db, const char *user, tally_t *tally, struct error *err);

#endif
