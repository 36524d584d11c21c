/* The places in the code that a node's ranks have on record, each once. */
#ifndef JOBPROF_COLLECTORS_SYMBOLS_PLACES_H
#define JOBPROF_COLLECTORS_SYMBOLS_PLACES_H

#include "formats/part_writer.h"
#include "formats/record_reader.h"

struct places;

struct places *places_create(void);
void places_add(struct places *places, const struct record *record);

/* Looks up their names, for a bounded time, and writes them to the part. */
void places_write(struct places *places, struct part_writer *writer);

/* Sets the frames and flags of the record's site with that number, if it has one. */
void places_describe(const struct places *places, const struct record *record, uint32_t number,
                     struct part_call_site *site);

void places_free(struct places *places);

#endif
