/* Joins the entries that the ranks of a communicator have for one collective call. */
#ifndef JOBPROF_AGGREGATOR_MESSAGES_GATHERINGS_H
#define JOBPROF_AGGREGATOR_MESSAGES_GATHERINGS_H

#include "aggregator/messages/survey.h"

/* The calls that some ranks have begun, and others not yet. */
GHashTable *gatherings_create(void);

/* Entries come in the order of their starts. */
void gatherings_add(GHashTable *gatherings, const struct survey *survey, uint64_t index);

#endif
