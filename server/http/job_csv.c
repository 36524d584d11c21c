#include "server/http/job_csv.h"

#include <stdlib.h>
#include <string.h>

#include "common/csv.h"
#include "server/log.h"

#define JOBS_PER_PAGE 250
#define CHUNK_BYTES (16 * KIB)

struct export
{
    struct store *store;
    GStringChunk *strings;
    struct search search;
    int jobs_left;
    char *page;
    size_t page_size;
    size_t sent;
};

static void write_cell(FILE *stream, const json_t *value)
{
    if (json_is_string(value)) {
        csv_write_text(stream, json_string_value(value));
    } else if (json_is_number(value)) {
        fprintf(stream, "%.*g", REPLY_DIGITS, json_number_value(value));
    } else if (json_is_array(value)) {
        g_autoptr(GString) words = g_string_new(NULL);
        for (size_t i = 0; i < json_array_size(value); i++)
            g_string_append_printf(words, i ? " %s" : "%s",
                                   json_string_value(json_array_get(value, i)));
        csv_write_text(stream, words->str);
    }
}

/* The header, if there is no job. */
static void write_row(FILE *stream, const json_t *job)
{
    for (size_t i = 0; job_member_name(i); i++) {
        if (job)
            write_cell(stream, json_object_get(job, job_member_name(i)));
        else
            fputs(job_member_name(i), stream);
        fputc(job_member_name(i + 1) ? ',' : '\n', stream);
    }
}

static int fetch_page(struct export *export, struct error *err)
{
    struct place next;
    export->search.limit = MIN(export->jobs_left, JOBS_PER_PAGE);
    g_auto(loan_t) loan = store_borrow(export->store, TO_READ, err);
    g_autoptr(json_t) jobs = loan.db ? search_page(loan.db, &export->search, &next, err) : NULL;
    if (!jobs)
        return -1;
    bool is_first = !export->page;
    g_clear_pointer(&export->page, free);
    FILE *stream = open_memstream(&export->page, &export->page_size);
    if (!stream)
        return fail(err, "cannot make CSV: %m");
    if (is_first)
        write_row(stream, NULL);
    for (size_t i = 0; i < json_array_size(jobs); i++)
        write_row(stream, json_array_get(jobs, i));
    export->sent = 0;
    export->search.after = next;
    export->jobs_left = next.row ? export->jobs_left - (int)json_array_size(jobs) : 0;
    return fclose(stream) == 0 ? 0 : fail(err, "cannot make CSV: %m");
}

static ssize_t next_chunk(void *context, uint64_t position G_GNUC_UNUSED, char *chunk, size_t room)
{
    struct error err;
    struct export *export = context;
    while (export->sent == export->page_size) {
        if (!export->jobs_left)
            return MHD_CONTENT_READER_END_OF_STREAM;
        if (fetch_page(export, &err) < 0) {
            log_line("%s", err.text);
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
    }
    size_t size = MIN(room, export->page_size - export->sent);
    memcpy(chunk, export->page + export->sent, size);
    export->sent += size;
    return (ssize_t)size;
}

static void destroy_export(void *context)
{
    struct export *export = context;
    g_string_chunk_free(export->strings);
    free(export->page);
    g_free(export);
}

static void keep(struct export *export, const char **text)
{
    if (*text)
        *text = g_string_chunk_insert(export->strings, *text);
}

void reply_jobs_as_csv(struct request *request, const struct search *search)
{
    struct error err;
    struct export *export = g_new(struct export, 1);
    *export = (struct export){request->site->store, g_string_chunk_new(KIB), *search,
                              .jobs_left = search->limit};
    for (int label = 0; label < LABELS; label++)
        keep(export, &export->search.filter.labels[label]);
    keep(export, &export->search.state);
    keep(export, &export->search.finding);
    keep(export, &export->search.id);
    keep(export, &export->search.text);
    if (fetch_page(export, &err) < 0) {
        destroy_export(export);
        reply_unavailable(request, &err);
        return;
    }
    reply(request, MHD_HTTP_OK, "text/csv; charset=utf-8",
          MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, CHUNK_BYTES, next_chunk, export,
                                            destroy_export));
    reply_add_header(request, "Content-Disposition", "attachment; filename=\"jobs.csv\"");
}
