/* The watcher's timeline. What processes did between its last look and their end is known only from
 * the step's totals, and goes to the last interval. */
#include "formats/timeline.h"
#include "collectors/collect.h"
#include "common/files.h"
#include "formats/clock.h"

static float remainder_of(const struct part_timeline *timeline, enum timeline_figure figure,
                          uint64_t total, double unit)
{
    double rest = total == NOT_MEASURED ? 0 : (double)total / unit;
    for (uint32_t i = 0; i < timeline->count; i++)
        rest -= timeline->intervals[i].figures[figure];
    return (float)MAX(rest, 0);
}

void collect_timeline(const struct collection *collection, struct part_writer *writer)
{
    g_autofree char *path = g_build_filename(collection->spool, TIMELINE_FILE, NULL);
    g_autoptr(FILE) file = file_open_regular(path, &(struct error){""});
    struct part_timeline timeline = {0};
    if (!file || fread(&timeline, 1, sizeof timeline, file) != timeline_size(&timeline) ||
        !timeline_is_sound(&timeline))
        return;
    struct part_resources totals = step_totals(collection);
    struct interval rest = {0};
    rest.figures[TIMELINE_CPU_S] =
        remainder_of(&timeline, TIMELINE_CPU_S, totals.cpu_ns, NS_PER_SECOND);
    rest.figures[TIMELINE_READ_BYTES] =
        remainder_of(&timeline, TIMELINE_READ_BYTES, totals.bytes_read, 1);
    rest.figures[TIMELINE_WRITTEN_BYTES] =
        remainder_of(&timeline, TIMELINE_WRITTEN_BYTES, totals.bytes_written, 1);
    double end_ns = (double)timeline.elapsed_ns;
    timeline_spread(&timeline, MAX(end_ns - (double)timeline.interval_ns, 0), end_ns, &rest);
    part_write(writer, PART_TIMELINE, &timeline, timeline_size(&timeline));
}
