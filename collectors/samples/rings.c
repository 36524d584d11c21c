#include "collectors/samples/rings.h"

#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/common.h"

/* Of a record with any usual path. */
#define LONGEST_MAPPING_BYTES 512

/* While signals keep coming, so many waits are for those alone. That costs a third of a poll. */
#define QUICK_WAITS 8
#define QUICK_WAIT_MS 12

struct ring {
    struct perf_event_mmap_page *control;
    const char *data;
    uint64_t tail;
};

struct entry {
    uint64_t time_ns;
    uint64_t position;
    const struct ring *ring;
};

struct rings {
    size_t count;
    uint64_t bytes;
    struct ring each[MAX_RINGS];
    struct pollfd awaited[MAX_RINGS + 1];
    GArray *entries;
    bool was_full;
    uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)]; /* a record that wraps round */
};

static void unmap_all(struct rings *rings)
{
    while (rings->count)
        munmap(rings->each[--rings->count].control, (size_t)getpagesize() + rings->bytes);
}

static bool map_all(struct rings *rings, const struct sampler_order *order)
{
    size_t page_bytes = (size_t)getpagesize();
    for (; rings->count < order->ring_count; rings->count++) {
        int descriptor = order->descriptors[rings->count];
        char *start = mmap(NULL, page_bytes + rings->bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                           descriptor, 0);
        if (start == MAP_FAILED) {
            unmap_all(rings);
            return false;
        }
        rings->each[rings->count] = (struct ring){(void *)start, start + page_bytes, 0};
        rings->awaited[rings->count] = (struct pollfd){descriptor, POLLIN, 0};
    }
    return true;
}

struct rings *rings_map(const struct sampler_order *order)
{
    return rings_map_up_to(order, order->ring_bytes ? order->ring_bytes : MOST_RING_BYTES);
}

struct rings *rings_map_up_to(const struct sampler_order *order, uint64_t most_bytes)
{
    struct rings *rings = g_new0(struct rings, 1);
    uint64_t least_bytes = MIN(most_bytes, LEAST_RING_BYTES);
    for (rings->bytes = most_bytes; rings->bytes >= least_bytes; rings->bytes /= 2) {
        if (rings->bytes * order->ring_count <= ALL_RINGS_BYTES && map_all(rings, order)) {
            rings->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
            return rings;
        }
    }
    g_free(rings);
    return NULL;
}

void rings_free(struct rings *rings)
{
    unmap_all(rings);
    g_array_unref(rings->entries);
    g_free(rings);
}

uint64_t rings_bytes_each(const struct rings *rings)
{
    return rings->bytes;
}

static sigset_t heeded;
static volatile sig_atomic_t was_signalled;
static volatile sig_atomic_t quick_waits_left;

static void note_signal(int number)
{
    (void)number;
    was_signalled = true;
    quick_waits_left = QUICK_WAITS;
}

/* It is let in only during a wait, so that none is missed and no other call is interrupted. */
void rings_heed_signals(void)
{
    sigemptyset(&heeded);
    sigaddset(&heeded, SIGIO);
    sigprocmask(SIG_BLOCK, &heeded, NULL);
    sigaction(SIGIO, &(struct sigaction){.sa_handler = note_signal}, NULL);
}

bool rings_were_signalled(void)
{
    return was_signalled;
}

bool rings_wait(struct rings *rings, int descriptor, int timeout_ms)
{
    if (quick_waits_left && timeout_ms > QUICK_WAIT_MS) {
        quick_waits_left--;
        if (sigtimedwait(&heeded, NULL, &(struct timespec){0, QUICK_WAIT_MS * 1000000L}) > 0)
            return false;
        quick_waits_left = 0;
        timeout_ms -= QUICK_WAIT_MS;
    }
    rings->awaited[rings->count] = (struct pollfd){descriptor, POLLIN, 0};
    struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    sigset_t none;
    sigemptyset(&none);
    if (ppoll(rings->awaited, rings->count + 1, &timeout, &none) <= 0)
        return false;
    /* A thread's own ring hangs up when that ends. */
    for (size_t i = 0; i < rings->count; i++)
        rings->awaited[i].fd = rings->awaited[i].revents & POLLHUP ? -1 : rings->awaited[i].fd;
    return rings->awaited[rings->count].revents;
}

/* Records are made of whole words, so none of these wraps round. */
static const void *word_at(const struct rings *rings, const struct ring *ring, uint64_t position)
{
    return ring->data + (position & (rings->bytes - 1));
}

/* Takes the ring's records up to that time. Returns the latest time among them. */
static uint64_t gather_from(struct rings *rings, struct ring *ring, uint64_t until_ns)
{
    uint64_t latest_ns = 0;
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    rings->was_full |= head - ring->tail > rings->bytes - LONGEST_MAPPING_BYTES;
    while (ring->tail < head) {
        const struct perf_event_header *header = word_at(rings, ring, ring->tail);
        /* Two CPUs that write to one ring at once may spoil it. */
        if (header->size < 3 * sizeof(uint64_t) || header->size % sizeof(uint64_t) ||
            header->size > head - ring->tail) {
            ring->tail = head;
            break;
        }
        size_t time_offset = header->type == PERF_RECORD_SAMPLE ? sizeof *header + sizeof(uint64_t)
                                                                : header->size - sizeof(uint64_t);
        struct entry entry = {*(const uint64_t *)word_at(rings, ring, ring->tail + time_offset),
                              ring->tail, ring};
        if (entry.time_ns > until_ns)
            break;
        g_array_append_val(rings->entries, entry);
        latest_ns = MAX(latest_ns, entry.time_ns);
        ring->tail += header->size;
    }
    return latest_ns;
}

static int compare_entries(const void *one, const void *other)
{
    return COMPARE(((const struct entry *)one)->time_ns, ((const struct entry *)other)->time_ns);
}

/* While we go round, a process may map a library on a CPU that we have passed, and be sampled in it
 * on one that we have not. The second round finds all that came before what the first has found. */
size_t rings_gather(struct rings *rings)
{
    rings->was_full = false;
    uint64_t latest_ns = 0;
    for (size_t i = 0; i < rings->count; i++) {
        uint64_t time_ns = gather_from(rings, &rings->each[i], UINT64_MAX);
        latest_ns = MAX(latest_ns, time_ns);
    }
    for (size_t i = 0; i < rings->count; i++)
        gather_from(rings, &rings->each[i], latest_ns);
    g_array_sort(rings->entries, compare_entries);
    return rings->entries->len;
}

uint64_t rings_latest_ns(const struct rings *rings)
{
    return g_array_index(rings->entries, struct entry, rings->entries->len - 1).time_ns;
}

bool rings_were_full(const struct rings *rings)
{
    return rings->was_full;
}

struct perf_event_header rings_header(const struct rings *rings, size_t index)
{
    const struct entry *entry = &g_array_index(rings->entries, struct entry, index);
    return *(const struct perf_event_header *)word_at(rings, entry->ring, entry->position);
}

const struct perf_event_header *rings_record(struct rings *rings, size_t index)
{
    const struct entry *entry = &g_array_index(rings->entries, struct entry, index);
    const struct perf_event_header *record = word_at(rings, entry->ring, entry->position);
    size_t before_end = rings->bytes - (entry->position & (rings->bytes - 1));
    if (record->size <= before_end)
        return record;
    memcpy(rings->joined, record, before_end);
    memcpy((char *)rings->joined + before_end, entry->ring->data, record->size - before_end);
    return (const void *)rings->joined;
}

void rings_release(struct rings *rings)
{
    g_array_set_size(rings->entries, 0);
    for (size_t i = 0; i < rings->count; i++)
        __atomic_store_n(&rings->each[i].control->data_tail, rings->each[i].tail, __ATOMIC_RELEASE);
}
