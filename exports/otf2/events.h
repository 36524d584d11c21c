/* Turns a playback into OTF2's events, in two steps. The library takes over 4 MiB and a descriptor
 * for each location that is open, so the events are first sorted by location, on disk. */
#ifndef JOBPROF_EXPORTS_OTF2_EVENTS_H
#define JOBPROF_EXPORTS_OTF2_EVENTS_H

#include "exports/foreign/lane_store.h"
#include "exports/otf2/roster.h"

/* The store's lanes are the locations. */
int otf2_store_events(struct playback *playback, struct roster *roster, struct lane_store *store,
                      struct error *err);

/* The list is empty before and after. Errors are left for otf2_first_error. */
void otf2_write_event(OTF2_EvtWriter *writer, OTF2_AttributeList *attributes,
                      const struct lane_record *record);

#endif
