#include "exports/foreign/lane_store.h"

#include <errno.h>
#include <unistd.h>

#include "common/files.h"
#include "formats/varint.h"

/* For the buffers of all lanes together. */
#define BUFFER_BYTES ((size_t)16 << 20)
#define MAX_LANE_BUFFER_BYTES ((size_t)64 << 10)

/* Varints: the time since the lane's last record, a mask of the words that are not 0, and those. */
#define MAX_RECORD_BYTES ((size_t)(2 + LANE_RECORD_WORDS) * MAX_VARINT_BYTES)

/* Some whole records in the file. */
struct extent {
    off_t start;
    off_t end;
};

struct stored_lane {
    GArray *extents;
    GString *buffer; /* NULL while it is empty */
    uint64_t last_ns;
};

struct lane_store {
    int descriptor;
    off_t size;
    GArray *lanes;
    size_t buffered;
};

struct lane_cursor {
    int descriptor;
    const struct extent *extent;
    guint extents_left;
    off_t read_to;
    struct varints unread;
    uint64_t last_ns;
    size_t capacity;
    uint8_t buffer[];
};

static struct stored_lane *lane_at(const struct lane_store *store, guint index)
{
    return &g_array_index(store->lanes, struct stored_lane, index);
}

struct lane_store *lane_store_create(void)
{
    struct lane_store *store = g_new0(struct lane_store, 1);
    store->descriptor = -1;
    store->lanes = g_array_new(FALSE, TRUE, sizeof(struct stored_lane));
    return store;
}

static void drop_buffer(struct lane_store *store, struct stored_lane *lane)
{
    store->buffered -= lane->buffer->len;
    g_string_free(g_steal_pointer(&lane->buffer), TRUE);
}

void lane_store_free(struct lane_store *store)
{
    for (guint i = 0; i < store->lanes->len; i++) {
        g_clear_pointer(&lane_at(store, i)->extents, g_array_unref);
        if (lane_at(store, i)->buffer)
            drop_buffer(store, lane_at(store, i));
    }
    if (store->descriptor >= 0)
        close(store->descriptor);
    g_array_unref(store->lanes);
    g_free(store);
}

static int fail_in_tmpdir(struct error *err)
{
    return fail(err, "cannot keep the trace's events in %s: %m; name another folder in TMPDIR",
                g_get_tmp_dir());
}

static int flush_lane(struct lane_store *store, struct stored_lane *lane, struct error *err)
{
    if (store->descriptor < 0)
        store->descriptor = file_open_nameless();
    if (store->descriptor < 0)
        return fail_in_tmpdir(err);
    struct extent extent = {store->size, store->size + (off_t)lane->buffer->len};
    while (store->size < extent.end) {
        ssize_t written = write(store->descriptor, lane->buffer->str + (store->size - extent.start),
                                (size_t)(extent.end - store->size));
        if (written < 0)
            return fail_in_tmpdir(err);
        store->size += written;
    }
    if (!lane->extents)
        lane->extents = g_array_new(FALSE, FALSE, sizeof extent);
    g_array_append_val(lane->extents, extent);
    drop_buffer(store, lane);
    return 0;
}

int lane_store_finish(struct lane_store *store, struct error *err)
{
    for (guint i = 0; i < store->lanes->len; i++) {
        if (lane_at(store, i)->buffer && flush_lane(store, lane_at(store, i), err) < 0)
            return -1;
    }
    return 0;
}

static size_t encode(uint8_t *bytes, const struct lane_record *record, uint64_t last_ns)
{
    unsigned mask = 0;
    for (unsigned i = 0; i < LANE_RECORD_WORDS; i++)
        mask |= (unsigned)(record->words[i] != 0) << i;
    uint8_t *next = varint_put(varint_put(bytes, (uint64_t)record->ns - last_ns), mask);
    for (; mask; mask &= mask - 1)
        next = varint_put(next, record->words[__builtin_ctz(mask)]);
    return (size_t)(next - bytes);
}

int lane_store_add(struct lane_store *store, uint32_t index, const struct lane_record *record,
                   struct error *err)
{
    if (index >= store->lanes->len)
        g_array_set_size(store->lanes, index + 1);
    struct stored_lane *lane = lane_at(store, index);
    if (!lane->buffer)
        lane->buffer = g_string_new(NULL);
    uint8_t bytes[MAX_RECORD_BYTES];
    size_t length = encode(bytes, record, lane->last_ns);
    g_string_append_len(lane->buffer, (const char *)bytes, (gssize)length);
    lane->last_ns = (uint64_t)record->ns;
    store->buffered += length;
    if (lane->buffer->len + MAX_RECORD_BYTES >= MAX_LANE_BUFFER_BYTES)
        return flush_lane(store, lane, err);
    return store->buffered < BUFFER_BYTES ? 0 : lane_store_finish(store, err);
}

struct lane_cursor *lane_cursor_create(const struct lane_store *store, uint32_t lane)
{
    const GArray *extents = lane < store->lanes->len ? lane_at(store, lane)->extents : NULL;
    if (!extents)
        return g_new0(struct lane_cursor, 1);
    size_t capacity =
        CLAMP(BUFFER_BYTES / store->lanes->len, 2 * MAX_RECORD_BYTES, MAX_LANE_BUFFER_BYTES);
    struct lane_cursor *cursor = g_malloc(sizeof *cursor + capacity);
    *cursor = (struct lane_cursor){
        .descriptor = store->descriptor,
        .extent = &g_array_index(extents, struct extent, 0),
        .extents_left = extents->len,
        .read_to = g_array_index(extents, struct extent, 0).start,
        .unread = {cursor->buffer, cursor->buffer},
        .capacity = capacity,
    };
    return cursor;
}

/* Returns 1 once the buffer holds a whole record. */
static int refill(struct lane_cursor *cursor, struct error *err)
{
    if (!cursor->extents_left)
        return 0;
    off_t start = cursor->read_to - (cursor->unread.end - cursor->unread.next);
    if (start == cursor->extent->end) {
        if (--cursor->extents_left == 0)
            return 0;
        start = (++cursor->extent)->start;
    } else if (cursor->read_to == cursor->extent->end) {
        return 1;
    }
    size_t length = MIN(cursor->capacity, (size_t)(cursor->extent->end - start));
    errno = EIO;
    if (pread(cursor->descriptor, cursor->buffer, length, start) != (ssize_t)length)
        return fail_in_tmpdir(err);
    cursor->read_to = start + (off_t)length;
    cursor->unread = (struct varints){cursor->buffer, cursor->buffer + length};
    return 1;
}

int lane_cursor_next(struct lane_cursor *cursor, struct lane_record *record, struct error *err)
{
    if (!cursor->extents_left ||
        (size_t)(cursor->unread.end - cursor->unread.next) < MAX_RECORD_BYTES) {
        int status = refill(cursor, err);
        if (status <= 0)
            return status;
    }
    cursor->last_ns += varint_get(&cursor->unread);
    *record = (struct lane_record){.ns = (int64_t)cursor->last_ns};
    uint64_t mask = varint_get(&cursor->unread) & ((1U << LANE_RECORD_WORDS) - 1);
    for (; mask; mask &= mask - 1)
        record->words[__builtin_ctzll(mask)] = varint_get(&cursor->unread);
    return 1;
}
