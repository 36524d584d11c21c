#include "common/text.h"
#include "exports/export.h"

/* The frames come in the order of a walk of their tree, each with the samples of all below it. */
static json_int_t own_samples(const json_t *frames, size_t index)
{
    const json_t *frame = json_array_get(frames, index);
    json_int_t depth = integer_at(frame, "depth");
    json_int_t samples = integer_at(frame, "samples");
    while ((frame = json_array_get(frames, ++index)) && integer_at(frame, "depth") > depth)
        samples -= integer_at(frame, "depth") == depth + 1 ? integer_at(frame, "samples") : 0;
    return samples;
}

static int write_folded(FILE *stream, const void *data, struct error *err)
{
    const json_t *run = ((const struct export_source *)data)->run;
    const json_t *frames = json_object_get(run, "all_calls");
    if (json_array_size(frames) == 0)
        return fail(err, "run %s has no samples; `jobprof report` says why", text_at(run, "id"));
    g_autoptr(GPtrArray) path = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        g_ptr_array_set_size(path, (int)integer_at(frame, "depth"));
        g_ptr_array_add(path, g_strdelimit(text_printable(text_at(frame, "function")), ";", ':'));
        json_int_t samples = own_samples(frames, i);
        for (guint depth = 0; depth < path->len && samples > 0; depth++)
            fprintf(stream, "%s%s", depth ? ";" : "", (const char *)path->pdata[depth]);
        if (samples > 0)
            fprintf(stream, " %lld\n", samples);
    }
    return 0;
}

const struct exporter folded_exporter = {
    .name = "folded",
    .description = "each stack with its samples, for flamegraph.pl or speedscope",
    .needed_mode = "sample",
    .works_without_mpi = true,
    .write = write_folded,
};
