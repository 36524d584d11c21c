#include <inttypes.h>
#include <string.h>

#include "server/http/job_csv.h"
#include "server/http/parameters.h"
#include "server/http/routes.h"

#define DEFAULT_PAGE 100
#define MAX_PAGE 1000

static int read_cursor(struct request *request, struct place *place)
{
    const char *cursor = parameter(request, "cursor");
    if (!cursor)
        return 0;
    g_auto(GStrv) parts = g_strsplit(cursor, "-", 2);
    if (parts[1] && g_ascii_string_to_signed(parts[0], 10, 0, G_MAXUINT32, &place->end, NULL) &&
        g_ascii_string_to_signed(parts[1], 10, 1, G_MAXINT64, &place->row, NULL))
        return 0;
    return reply_error(request, MHD_HTTP_BAD_REQUEST, "cursor must be the \"next\" of a page");
}

static json_t *cursor_json(struct place place)
{
    return place.row ? json_sprintf("%" PRId64 "-%" PRId64, place.end, place.row) : json_null();
}

static void reply_page(struct request *request, const struct search *search)
{
    struct error err;
    struct place next;
    g_auto(loan_t) loan = store_borrow(request->site->store, TO_READ, &err);
    json_t *jobs = loan.db ? search_page(loan.db, search, &next, &err) : NULL;
    reply_json(request,
               jobs ? json_pack("{s:o, s:o}", "jobs", jobs, "next", cursor_json(next)) : NULL,
               &err);
}

void handle_job_list(struct request *request)
{
    const char *state = parameter(request, "state");
    const char *finding = parameter(request, "finding");
    g_autofree char *upper_state = state ? g_ascii_strup(state, -1) : NULL;
    g_autofree char *lower_finding = finding ? g_ascii_strdown(finding, -1) : NULL;
    struct search search = {.state = upper_state,
                            .finding = lower_finding,
                            .id = parameter(request, "id"),
                            .text = parameter(request, "q")};
    if (state && strchr(state, ',')) {
        reply_error(request, MHD_HTTP_BAD_REQUEST, "state takes one state, not a list");
        return;
    }
    int as_csv = false;
    if (parameter_choice(request, "format", (const char *[]){"json", "csv", NULL}, &as_csv) < 0)
        return;
    search.limit = as_csv ? G_MAXINT : DEFAULT_PAGE;
    if (parameters_filter(request, 0, &search.filter) < 0 ||
        parameter_count(request, "limit", as_csv ? G_MAXINT : MAX_PAGE, &search.limit) < 0 ||
        read_cursor(request, &search.after) < 0)
        return;
    if (as_csv)
        reply_jobs_as_csv(request, &search);
    else
        reply_page(request, &search);
}
