#include "collectors/call_log.h"

#include <math.h>

#include "formats/record_walk.h"

struct copying {
    struct part_writer *writer;
    uint64_t first_ticks;
    int64_t first_ns;
    double ns_per_tick;
    GByteArray *section;
};

static bool counts_cycles(const struct record_process *process)
{
    return process->tick_source == TICKS_CYCLE_COUNTER;
}

void node_clocks_add(struct node_clocks *clocks, const struct record_process *process)
{
    struct tick_scale *best = &clocks->by_source[counts_cycles(process)];
    if (process->last.ticks > process->first.ticks &&
        process->last.monotonic_ns > process->first.monotonic_ns &&
        process->last.ticks - process->first.ticks > best->last.ticks - best->first.ticks)
        *best = (struct tick_scale){process->first, process->last};
}

static int64_t bounded(double ns)
{
    const double most_ns = 2e18;
    return isnan(ns) ? 0 : (int64_t)CLAMP(ns, -most_ns, most_ns);
}

/* JOBPROF_TEST_CLOCK=OFFSET_S,PPM makes the rank's clock another machine's. */
static void set_scale(struct copying *copying, const struct tick_scale *scale,
                      const char *test_clock)
{
    char *rest = NULL;
    double offset_ns = g_ascii_strtod(test_clock, &rest) * NS_PER_SECOND;
    rest += strspn(rest, " ");
    double rate = 1 + (*rest == ',' ? g_ascii_strtod(rest + 1, NULL) / 1e6 : 0);
    copying->first_ticks = scale->first.ticks;
    copying->first_ns = bounded((double)scale->first.monotonic_ns * rate + offset_ns);
    copying->ns_per_tick = fabs(rate) *
                           (double)(scale->last.monotonic_ns - scale->first.monotonic_ns) /
                           (double)MAX(scale->last.ticks - scale->first.ticks, 1);
}

static uint64_t moment_ns(const struct copying *copying, uint64_t ticks)
{
    double since = (double)(int64_t)(ticks - copying->first_ticks);
    return (uint64_t)(copying->first_ns + bounded(since * copying->ns_per_tick));
}

static void write_copy(struct copying *copying, unsigned type)
{
    static const guint8 zeros[LOG_ALIGNMENT];
    GByteArray *section = copying->section;
    g_byte_array_append(section, zeros, (guint)(log_aligned(section->len) - section->len));
    if (section->len <= PART_MAX_SECTION_BYTES)
        part_write(copying->writer, type, section->data, section->len);
}

static void *copy(struct copying *copying, const void *bytes, size_t size)
{
    g_byte_array_set_size(copying->section, 0);
    return g_byte_array_append(copying->section, bytes, (guint)size)->data;
}

static void copy_times(struct copying *copying, const struct log_times *times)
{
    struct timed_call call;
    struct varints calls = log_times_begin(times, &call);
    if (calls.next == calls.end)
        return;
    struct timed_call before = {.number = call.number, .exit = moment_ns(copying, call.exit)};
    ((struct log_times *)copy(copying, times, sizeof *times))->start = before.exit;
    while (timed_call_get(&calls, &call)) {
        uint8_t bytes[MAX_TIMED_CALL_BYTES];
        struct timed_call in_ns = call;
        in_ns.entry = moment_ns(copying, call.entry);
        in_ns.exit = moment_ns(copying, call.exit);
        g_byte_array_append(copying->section, bytes,
                            (guint)(timed_call_put(bytes, &in_ns, &before) - bytes));
        before = in_ns;
    }
    ((struct log_times *)(void *)copying->section->data)->length =
        copying->section->len - (guint)sizeof *times;
    write_copy(copying, LOG_TIMES);
}

static void copy_section(void *context, const struct section *section)
{
    struct copying *copying = context;
    if (section->type == LOG_SERIES) {
        part_write(copying->writer, LOG_SERIES, section, section->size);
    } else if (section->type == LOG_ROW && section->size >= sizeof(struct log_row)) {
        struct log_row *row = copy(copying, section, section->size);
        row->latest = 0;
        write_copy(copying, LOG_ROW);
    } else if (section->type == LOG_USE) {
        struct log_use use;
        section_copy(&use, sizeof use, section);
        use.time = (uint64_t)bounded((double)use.time * copying->ns_per_tick);
        part_write(copying->writer, LOG_USE, &use, sizeof use);
    } else if (section->type == LOG_TIMES) {
        copy_times(copying, (const void *)section);
    }
}

/* Of a site that stands for several stacks, only the innermost frame holds for all. */
static void write_stacks(const struct record *record, const struct places *places,
                         struct part_writer *writer)
{
    for (guint i = 0; i < record->functions->len; i++) {
        const struct record_function *slot =
            &g_array_index(record->functions, struct record_function, i);
        struct part_call_site site = {0};
        if (!slot->site || slot->group != GROUP_COLLECTIVE)
            continue;
        places_describe(places, record, slot->site, &site);
        struct log_stack stack = {.site = slot->site, .place_count = site.place_count};
        if (!(site.flags & SITE_OF_ONE_STACK))
            stack.place_count = MIN(stack.place_count, 1);
        memcpy(stack.places, site.places, stack.place_count * sizeof *stack.places);
        part_write(writer, LOG_STACK, &stack,
                   log_aligned(offsetof(struct log_stack, places) +
                               stack.place_count * sizeof *stack.places));
    }
}

void write_call_log(const char *path, const struct record *record, const struct node_clocks *clocks,
                    const struct places *places, struct part_writer *writer)
{
    struct log_head head = record->log;
    bool source = counts_cycles(&record->process);
    if (head.section.type != LOG_HEAD)
        return;
    g_autoptr(GByteArray) section = g_byte_array_new();
    struct copying copying = {.writer = writer, .section = section};
    set_scale(&copying, &clocks->by_source[source], head.test_clock);
    head.clock = 2 * g_str_hash(head.test_clock) + source;
    for (int end = 0; end < 2; end++)
        head.ends[end] = head.ends[end] ? moment_ns(&copying, head.ends[end]) : 0;
    memset(head.test_clock, 0, sizeof head.test_clock);
    part_write(writer, LOG_HEAD, &head, sizeof head);
    if (places)
        write_stacks(record, places, writer);
    if (record_walk_log(path, copy_section, &copying, &(struct error){""}) < 0)
        part_write_gap(writer, GAP_DAMAGED_LOG, "");
}
