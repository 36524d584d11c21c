/* Reads the events of an archive's locations, one after the other. */
#ifndef JOBPROF_EXPORTS_FOREIGN_OTF2_EVENTS_H
#define JOBPROF_EXPORTS_FOREIGN_OTF2_EVENTS_H

#include "exports/foreign/otf2_meanings.h"

/* Over all locations. */
struct event_books {
    GHashTable *collectives; /* how many each rank has made in each communicator */
    int64_t open_receives;
};

void event_books_init(struct event_books *books);
void event_books_release(struct event_books *books);

struct event_file {
    const char *path;
    uint64_t most_events; /* more than it can hold */
    OTF2_LocationRef location;
    uint32_t rank;
    uint32_t thread; /* the intake's */
};

int otf2_read_events(OTF2_Reader *reader, const struct event_file *file, struct meanings *meanings,
                     struct event_books *books, struct error *err);

/* For a file that the library could not read to its end. Returns -1. */
int otf2_fail_as_damaged(const char *path, struct error *err);

#endif
