#include "common/csv.h"
#include "exports/export.h"
#include "formats/io.h"

static const char *const columns[] = {
    "reads",         "writes",      "bytes_read",   "bytes_written", "system_reads",
    "system_writes", "opens",       "stats",        "not_found",     "other_calls",
    "time_s",        "read_time_s", "write_time_s", "lookup_time_s",
};

static const char *const sizes[] = {"read_sizes", "write_sizes"};

static void write_row(FILE *stream, const json_t *row)
{
    csv_write_text(stream, text_at(row, "path"));
    fprintf(stream, ",%s,", text_at(row, "kind"));
    csv_write_text(stream, text_at(row, "mount"));
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        if (json_is_real(json_object_get(row, columns[i])))
            fprintf(stream, ",%.9f", number_at(row, columns[i]));
        else
            fprintf(stream, ",%lld", integer_at(row, columns[i]));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        for (unsigned bin = 0; bin < IO_SIZE_BINS; bin++) {
            char least[24];
            g_snprintf(least, sizeof least, "%" G_GUINT64_FORMAT, io_least_size(bin));
            fprintf(stream, ",%lld", integer_at(json_object_get(row, sizes[i]), least));
        }
    }
    fputc('\n', stream);
}

static int write_files(FILE *stream, const void *data, struct error *err)
{
    (void)err;
    static const char *const lists[] = {"files", "streams"};
    const json_t *io = json_object_get(((const struct export_source *)data)->run, "io");
    fputs("path,kind,mount", stream);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        fprintf(stream, ",%s", columns[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        for (unsigned bin = 0; bin < IO_SIZE_BINS; bin++)
            fprintf(stream, ",%s_%" G_GUINT64_FORMAT, sizes[i], io_least_size(bin));
    }
    fputc('\n', stream);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        const json_t *rows = json_object_get(io, lists[i]);
        for (size_t j = 0; j < json_array_size(rows); j++)
            write_row(stream, json_array_get(rows, j));
    }
    return 0;
}

const struct exporter files_exporter = {
    .name = "files",
    .description = "CSV with a row for each file: calls, bytes, time and sizes",
    .needed_mode = "io",
    .works_without_mpi = true,
    .write = write_files,
};
