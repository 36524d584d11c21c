/* Keeps records in a nameless file in TMPDIR. They come in any order of lanes, and are then read
 * lane by lane, or all lanes side by side. Memory does not grow with their number. */
#ifndef JOBPROF_EXPORTS_FOREIGN_LANE_STORE_H
#define JOBPROF_EXPORTS_FOREIGN_LANE_STORE_H

#include <glib.h>
#include <stdint.h>

#include "common/error.h"

#define LANE_RECORD_WORDS 12

/* A word that is 0 takes no room, and a small one little. */
struct lane_record {
    int64_t ns;
    uint64_t words[LANE_RECORD_WORDS];
};

struct lane_store;

struct lane_store *lane_store_create(void);
void lane_store_free(struct lane_store *store);

/* Lanes are numbered densely from 0. */
int lane_store_add(struct lane_store *store, uint32_t lane, const struct lane_record *record,
                   struct error *err);

/* Comes after the last record, and before the first cursor. */
int lane_store_finish(struct lane_store *store, struct error *err);

/* For g_free. */
struct lane_cursor *lane_cursor_create(const struct lane_store *store, uint32_t lane);

/* Returns 1 with a record, and 0 at the end. */
int lane_cursor_next(struct lane_cursor *cursor, struct lane_record *record, struct error *err);

static inline uint64_t word_of_double(double value)
{
    union {
        double value;
        uint64_t word;
    } both = {value};
    return both.word;
}

static inline double double_of_word(uint64_t word)
{
    union {
        uint64_t word;
        double value;
    } both = {word};
    return both.value;
}

#endif
