/* TAU's .edf files, which say what the event ids in a .trc file mean. */
#ifndef JOBPROF_EXPORTS_FOREIGN_TAU_EVENTS_H
#define JOBPROF_EXPORTS_FOREIGN_TAU_EVENTS_H

#include <glib.h>
#include <stdint.h>
#include <stdio.h>

#include "common/error.h"

enum tau_kind {
    TAU_IGNORED,
    TAU_STATE,
    TAU_COUNTER,
    TAU_SEND,
    TAU_RECEIVE,
    TAU_CLOSE
};

struct tau_event {
    int64_t id;
    enum tau_kind kind;
    uint32_t made; /* for the caller; 0 at first */
    char name[];
};

/* Returns them by a pointer to their id. The path is for messages. */
GHashTable *tau_events_parse(FILE *file, const char *path, struct error *err);

#endif
