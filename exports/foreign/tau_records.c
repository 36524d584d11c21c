#include "exports/foreign/tau_records.h"

#include <inttypes.h>
#include <string.h>

#define NARROW_BYTES ((size_t)24)
#define WIDE_BYTES ((size_t)32)

/* The first record's. Its event is no sign, since merging gives that another id. */
#define FIRST_PARAMETER 3

static size_t size_of(struct tau_layout layout)
{
    return layout.is_wide ? WIDE_BYTES : NARROW_BYTES;
}

static inline uint64_t number_at(const uint8_t *bytes, size_t size, struct tau_layout layout)
{
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return layout.is_big_endian ? GUINT64_FROM_BE(number) >> (64 - 8 * size)
                                : GUINT64_FROM_LE(number);
}

static struct tau_record decode(const uint8_t *bytes, struct tau_layout layout)
{
    const uint8_t *place = bytes + (layout.is_wide ? 8 : 4);
    const uint8_t *end = bytes + size_of(layout);
    return (struct tau_record){
        .event = layout.is_wide ? (int64_t)number_at(bytes, 8, layout)
                                : (int32_t)number_at(bytes, 4, layout),
        .node = (uint16_t)number_at(place, 2, layout),
        .thread = (uint16_t)number_at(place + 2, 2, layout),
        .parameter = number_at(end - 16, 8, layout),
        .microseconds = number_at(end - 8, 8, layout),
    };
}

/* A wide record of node 3 also looks like a narrow first one, so the second record has a say. */
static int fitness_of(struct tau_layout layout, const uint8_t *start, size_t length,
                      GHashTable *events)
{
    if (length < size_of(layout) || decode(start, layout).parameter != FIRST_PARAMETER)
        return 0;
    int64_t second = decode(start + size_of(layout), layout).event;
    return 1 + (length >= 2 * size_of(layout) && g_hash_table_contains(events, &second));
}

int tau_records_begin(struct tau_records *records, FILE *file, const char *path, GHashTable *events,
                      struct error *err)
{
    static const struct tau_layout layouts[] = {
        {true, false}, {true, true}, {false, false}, {false, true}};
    *records = (struct tau_records){.file = file, .path = path};
    uint8_t start[2 * WIDE_BYTES] = {0};
    size_t length = fread(start, 1, sizeof start, file);
    if (ferror(file) || fseek(file, 0, SEEK_SET) != 0)
        return fail(err, "cannot read %s: %m", path);
    if (length < NARROW_BYTES)
        return fail(err, "cannot read %s: it is %s", path, length ? "truncated" : "empty");
    int best = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        int fitness = fitness_of(layouts[i], start, length, events);
        if (fitness > best)
            records->layout = layouts[i];
        best = MAX(best, fitness);
    }
    return best ? 0 : fail(err, "cannot read %s: it does not begin as a TAU trace does", path);
}

int tau_records_next(struct tau_records *records, struct tau_record *record, struct error *err)
{
    uint8_t bytes[WIDE_BYTES];
    size_t length = fread_unlocked(bytes, 1, size_of(records->layout), records->file);
    if (length == size_of(records->layout)) {
        *record = decode(bytes, records->layout);
        records->count++;
        return 1;
    }
    if (ferror(records->file))
        return fail(err, "cannot read %s: %m", records->path);
    if (length)
        return fail(err, "cannot read %s: it is truncated, within record %" PRIu64, records->path,
                    records->count + 1);
    return 0;
}

static uint32_t bits_of(uint64_t parameter, unsigned first, unsigned count)
{
    return (uint32_t)(parameter >> first) & ((1U << count) - 1);
}

struct tau_message tau_message_of(uint64_t parameter)
{
    return (struct tau_message){
        .bytes = bits_of(parameter, 0, 16) | bits_of(parameter, 32, 10) << 16,
        .tag = (uint16_t)(bits_of(parameter, 16, 8) | bits_of(parameter, 48, 8) << 8),
        .peer = (uint16_t)(bits_of(parameter, 24, 8) | bits_of(parameter, 56, 8) << 8),
        .comm = (uint8_t)bits_of(parameter, 42, 6),
    };
}
