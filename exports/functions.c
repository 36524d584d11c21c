#include "common/csv.h"
#include "exports/export.h"

static void write_row(FILE *stream, const char *name, const json_t *function)
{
    csv_write_text(stream, name);
    fprintf(stream, ",%lld,%.9f,%s,%lld,%lld,%lld,%lld,%lld,%.9f\n", integer_at(function, "calls"),
            number_at(function, "time_s"),
            json_is_true(json_object_get(function, "time_estimated")) ? "true" : "false",
            integer_at(function, "bytes_sent"), integer_at(function, "bytes_received"),
            integer_at(function, "bytes_written"), integer_at(function, "bytes_read"),
            integer_at(function, "long_calls"), number_at(function, "long_time_s"));
}

static int write_functions(FILE *stream, const void *data, struct error *err)
{
    (void)err;
    const struct export_source *source = data;
    fputs("function,calls,time_s,time_estimated,bytes_sent,bytes_received,bytes_written,"
          "bytes_read,long_calls,long_time_s\n",
          stream);
    json_t *functions = json_object_get(json_object_get(source->run, "mpi"), "functions");
    const char *name = NULL;
    json_t *function = NULL;
    json_object_foreach (functions, name, function)
        write_row(stream, name, function);
    return 0;
}

const struct exporter functions_exporter = {
    .name = "functions",
    .description = "CSV with a row for each MPI function, summed over ranks",
    .needed_mode = "summary",
    .write = write_functions,
};
