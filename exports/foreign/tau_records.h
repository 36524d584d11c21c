/* The records of TAU's .trc files, in either size and byte order. */
#ifndef JOBPROF_EXPORTS_FOREIGN_TAU_RECORDS_H
#define JOBPROF_EXPORTS_FOREIGN_TAU_RECORDS_H

#include <stdbool.h>

#include "exports/foreign/tau_events.h"

struct tau_record {
    int64_t event;
    uint16_t node;
    uint16_t thread;
    uint64_t parameter;
    uint64_t microseconds;
};

struct tau_layout {
    bool is_wide; /* 32 bytes, not 24 */
    bool is_big_endian;
};

struct tau_records {
    FILE *file;
    const char *path;
    struct tau_layout layout;
    uint64_t count; /* of those read */
};

/* Finds the layout, for which it may need the file's events. The file must be able to seek. */
int tau_records_begin(struct tau_records *records, FILE *file, const char *path, GHashTable *events,
                      struct error *err);

/* Returns 1 with a record, and 0 at the end. */
int tau_records_next(struct tau_records *records, struct tau_record *record, struct error *err);

/* What the parameter of a send or a receive holds. TAU keeps only the low bits of each. */
struct tau_message {
    uint32_t bytes;
    uint16_t tag;
    uint16_t peer;
    uint8_t comm;
};

struct tau_message tau_message_of(uint64_t parameter);

#endif
