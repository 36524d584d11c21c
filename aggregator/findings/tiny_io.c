#include "aggregator/findings/io_loss.h"

#define TINY_BYTES 256
#define LEAST_CALLS 100000

/* Half of the usual, since the program's own side of each call is not in its time. */
#define LEAST_SHARE (NOTABLE_SHARE / 2)

struct tiny {
    double calls;
    double bytes;
    double seconds;
};

static void add_if_tiny(struct tiny *sum, struct tiny flow)
{
    if (flow.bytes >= TINY_BYTES * flow.calls)
        return;
    sum->calls += flow.calls;
    sum->bytes += flow.bytes;
    sum->seconds += flow.seconds;
}

bool find_tiny_io(const struct evidence *evidence, struct finding *finding)
{
    const json_t *files = io_member(evidence, "files");
    struct tiny reads = {0};
    struct tiny writes = {0};
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        add_if_tiny(&reads,
                    (struct tiny){number_at(file, "system_reads"), number_at(file, "bytes_read"),
                                  number_at(file, "read_time_s")});
        add_if_tiny(&writes, (struct tiny){number_at(file, "system_writes"),
                                           number_at(file, "bytes_written"),
                                           number_at(file, "write_time_s")});
    }
    struct tiny tiny = reads.calls > writes.calls ? reads : writes;
    const char *what = reads.calls > writes.calls ? "reads" : "writes";
    if (MIN(reads.calls, writes.calls) > tiny.calls / 10) {
        add_if_tiny(&tiny, reads.calls > writes.calls ? writes : reads);
        what = "reads and writes";
    }
    double loss = share_of_tasks_time(evidence, tiny.seconds);
    if (tiny.calls < LEAST_CALLS || loss < LEAST_SHARE)
        return false;
    finding->cpu_hours = loss * evidence->cpu_hours;
    finding->text = g_strdup_printf("%.0f %s of files move %.0f B each on average, and take %.0f%% "
                                    "of the time.",
                                    tiny.calls, what, tiny.bytes / tiny.calls, 100 * loss);
    finding->advice = g_strdup("Read and write through a buffer, and do not flush after each line "
                               "or record.");
    return true;
}
