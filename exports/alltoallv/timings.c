#include "exports/alltoallv/layout.h"
#include "formats/clock.h"

/* That of the tools' readers. */
#define FORMAT_VERSION 9

enum figure {
    LATE_ARRIVAL, /* what a barrier before the call would have taken */
    EXECUTION
};

struct timings {
    const struct layout *layout;
    enum figure figure; /* of a file for the tools, which has only one */
    FILE *stream;
};

static void write_figures(const struct timings *timings, const struct joined_call *call,
                          enum figure figure, bool names_ranks)
{
    const struct series *series = timings->layout->series;
    for (guint i = 0; i < series->members->len; i++) {
        const struct arrival *arrival = &call->arrivals[i];
        int64_t ns = figure == LATE_ARRIVAL ? call->last_entry_ns - arrival->entry_ns
                                            : arrival->time_ns - arrival->wait_ns;
        if (names_ranks)
            fprintf(timings->stream, "Rank %d: ", series_member(series, i)->position);
        fprintf(timings->stream, "%.6f\n", (double)ns / NS_PER_SECOND);
    }
}

static bool write_call(void *context, const struct joined_call *call)
{
    const struct timings *timings = context;
    fprintf(timings->stream, "Alltoallv call #%u\n# Late arrival timings\n", call->number);
    write_figures(timings, call, LATE_ARRIVAL, true);
    fputs("# Execution times of Alltoallv function\n", timings->stream);
    write_figures(timings, call, EXECUTION, true);
    return !ferror(timings->stream);
}

static int write_timings(FILE *stream, const void *data, struct error *err)
{
    const struct layout *layout = data;
    (void)err;
    arrivals_visit(layout->series, layout->clocks, write_call,
                   &(struct timings){.layout = layout, .stream = stream});
    return 0;
}

static bool write_call_for_tools(void *context, const struct joined_call *call)
{
    const struct timings *timings = context;
    fprintf(timings->stream, "# Call %u\n", call->number);
    write_figures(timings, call, timings->figure, false);
    fputc('\n', timings->stream);
    return !ferror(timings->stream);
}

static int write_for_tools(FILE *stream, const void *data, struct error *err)
{
    struct timings timings = *(const struct timings *)data;
    (void)err;
    timings.stream = stream;
    fprintf(stream, "FORMAT_VERSION: %d\n\n", FORMAT_VERSION);
    arrivals_visit(timings.layout->series, timings.layout->clocks, write_call_for_tools, &timings);
    return 0;
}

int alltoallv_add_timings(struct tree *tree, const struct layout *layout, struct error *err)
{
    static const char *const names[] = {[LATE_ARRIVAL] = "late_arrival", [EXECUTION] = "execution"};
    if (!series_has_times(layout->series) || !series_is_aligned(layout->series, layout->clocks))
        return 0;
    int result = tree_add(tree, write_timings, layout, err, "comm-%u/timings.rank%d.md",
                          layout->number, layout->leader);
    /* The tools tell a figure's rank by its line. */
    if (!layout->job || !series_has_all_ranks(layout->series))
        return result;
    for (enum figure figure = LATE_ARRIVAL; figure <= EXECUTION && result == 0; figure++)
        result = tree_add(tree, write_for_tools, &(struct timings){layout, figure, NULL}, err,
                          "comm-%u/tools/alltoallv_%s_times.rank%d_comm%u_job%s.md", layout->number,
                          names[figure], layout->leader, layout->number, layout->job);
    return result;
}
