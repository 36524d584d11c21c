#include "server/http/request.h"

#include <stdlib.h>

#define RETRY_AFTER_SECONDS "5"

#define MAX_VALUE_BYTES 512

#define SMALL_PERMITS 4
#define LARGE_PERMITS 1

static const char *const common_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

void reply_add_header(struct request *request, const char *name, const char *value)
{
    MHD_add_response_header(request->response, name, value);
}

void reply(struct request *request, unsigned status, const char *type,
           struct MHD_Response *response)
{
    g_assert(!request->status && response);
    request->status = status;
    request->response = response;
    reply_add_header(request, "Content-Type", type);
    for (size_t i = 0; i < G_N_ELEMENTS(common_headers); i++)
        reply_add_header(request, common_headers[i][0], common_headers[i][1]);
    if (status == MHD_HTTP_UNAUTHORIZED)
        reply_add_header(request, "WWW-Authenticate", "Bearer realm=\"jobprof\"");
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        reply_add_header(request, "Retry-After", RETRY_AFTER_SECONDS);
}

void reply_text(struct request *request, const char *type, const char *text, size_t size)
{
    reply(request, MHD_HTTP_OK, type,
          MHD_create_response_from_buffer(size, (void *)text, MHD_RESPMEM_MUST_COPY));
}

static void reply_value(struct request *request, unsigned status, json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(REPLY_DIGITS));
    json_decref(value);
    g_assert(text);
    size_t size = strlen(text);
    text[size] = '\n';
    reply(request, status, "application/json",
          MHD_create_response_from_buffer(size + 1, text, MHD_RESPMEM_MUST_FREE));
}

void reply_json(struct request *request, json_t *value, const struct error *err)
{
    if (value)
        reply_value(request, MHD_HTTP_OK, value);
    else
        reply_unavailable(request, err);
}

int reply_error(struct request *request, unsigned status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    reply_value(request, status, json_pack("{s:o}", "error", summary_text(cause)));
    return -1;
}

int reply_unavailable(struct request *request, const struct error *err)
{
    log_line("%s", err->text);
    return reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE,
                       "the database is busy or cannot be used; the server's log says why");
}

struct check {
    struct request *request;
    const char *names;
};

static mhd_result check_one(void *context, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *name,
                            const char *value)
{
    const struct check *check = context;
    struct request *request = check->request;
    g_auto(GStrv) names = g_strsplit(check->names, " ", -1);
    if (!*name)
        return MHD_YES;
    if (!g_strv_contains((const char *const *)names, name))
        reply_error(request, MHD_HTTP_BAD_REQUEST, "unknown parameter \"%.64s\"; this takes: %s",
                    name, *names ? check->names : "none");
    else if (g_hash_table_contains(request->parameters, name))
        reply_error(request, MHD_HTTP_BAD_REQUEST, "%s is given twice", name);
    else if (value && (strlen(value) > MAX_VALUE_BYTES || !g_utf8_validate(value, -1, NULL)))
        reply_error(request, MHD_HTTP_BAD_REQUEST, "%s must be UTF-8, of %d bytes at most", name,
                    MAX_VALUE_BYTES);
    else
        g_hash_table_insert(request->parameters, (char *)name,
                            g_strstrip(g_strdup(value ? value : "")));
    return request->status ? MHD_NO : MHD_YES;
}

int parameters_check(struct request *request, const char *names)
{
    request->parameters = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, check_one,
                              &(struct check){request, names});
    return request->status ? -1 : 0;
}

const char *parameter(struct request *request, const char *name)
{
    const char *value = g_hash_table_lookup(request->parameters, name);
    return value && *value ? value : NULL;
}

int parameter_count(struct request *request, const char *name, int most, int *count)
{
    const char *text = parameter(request, name);
    gint64 value = *count;
    if (text && !g_ascii_string_to_signed(text, 10, 1, most, &value, NULL))
        return reply_error(request, MHD_HTTP_BAD_REQUEST, "%s must be a number from 1 to %d", name,
                           most);
    *count = (int)value;
    return 0;
}

int parameter_choice(struct request *request, const char *name, const char *const *choices,
                     int *index)
{
    const char *text = parameter(request, name);
    if (!text)
        return 0;
    for (*index = 0; choices[*index]; ++*index) {
        if (g_ascii_strcasecmp(text, choices[*index]) == 0)
            return 0;
    }
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return reply_error(request, MHD_HTTP_BAD_REQUEST, "%s must be one of: %s", name, list);
}

/* Takes the letters in either case, and no seconds, as sacct does. */
static bool typed_time_parse(const char *typed, int64_t *time)
{
    const size_t to_minutes = strlen("2026-01-05T10:00");
    g_autoptr(GString) text = g_string_ascii_up(g_string_new(typed));
    /* An offset's "+" that was not escaped has become a space. */
    char *space = strrchr(text->str, ' ');
    if (space && space > text->str + strlen("2026-01-05"))
        *space = '+';
    if (time_parse(text->str, time))
        return true;
    return text->len >= to_minutes &&
           time_parse(g_string_insert(text, (gssize)to_minutes, ":00")->str, time);
}

int parameter_time(struct request *request, const char *name, bool at_end_of_day, int64_t *time)
{
    const char *text = parameter(request, name);
    int64_t day = 0;
    if (!text)
        return 0;
    if (day_parse(text, &day)) {
        *time = (day + at_end_of_day) * SECONDS_PER_DAY - at_end_of_day;
        return 0;
    }
    if (typed_time_parse(text, time))
        return 0;
    return reply_error(request, MHD_HTTP_BAD_REQUEST,
                       "%s must be like 2026-01-05 or 2026-01-05T10:00:00Z, from 1970 to 2105",
                       name);
}

int parameters_filter(struct request *request, int default_days, struct filter *filter)
{
    *filter = (struct filter){.from = -1, .to = -1};
    for (int label = 0; label < LABELS; label++)
        filter->labels[label] = parameter(request, label_infos[label].name);
    const char **user = &filter->labels[LABEL_USER];
    /* No job's user is "". */
    if (request->caller.token.role != ROLE_ADMIN && request->caller.token.role != ROLE_MAIL)
        *user = !*user || strcmp(*user, request->caller.user) == 0 ? request->caller.user : "";
    if (parameter_time(request, "from", false, &filter->from) < 0 ||
        parameter_time(request, "to", true, &filter->to) < 0)
        return -1;
    if (filter->to < 0)
        filter->to =
            default_days ? MAX((today() + 1) * SECONDS_PER_DAY - 1, filter->from) : LAST_TIME;
    int64_t first_day = default_days ? filter->to / SECONDS_PER_DAY + 1 - default_days : 0;
    if (filter->from < 0)
        filter->from = MAX(first_day, 0) * SECONDS_PER_DAY;
    if (filter->from > filter->to)
        return reply_error(request, MHD_HTTP_BAD_REQUEST, "from is later than to");
    return 0;
}

static GAsyncQueue *queue_of(int permits)
{
    GAsyncQueue *queue = g_async_queue_new();
    while (permits--)
        g_async_queue_push(queue, queue);
    return queue;
}

int permit_take(struct permit *permit, struct request *request, size_t bytes)
{
    static gsize made;
    static GAsyncQueue *small;
    static GAsyncQueue *large;
    if (g_once_init_enter(&made)) {
        small = queue_of(SMALL_PERMITS);
        large = queue_of(LARGE_PERMITS);
        g_once_init_leave(&made, 1);
    }
    permit->queue = g_async_queue_timeout_pop(bytes > SMALL_PERMIT_BYTES ? large : small,
                                              (guint64)WAIT_SECONDS * G_USEC_PER_SEC);
    if (permit->queue)
        return 0;
    return reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "the server has been busy for %d s",
                       WAIT_SECONDS);
}

void permit_end(struct permit *permit)
{
    if (permit->queue)
        g_async_queue_push(permit->queue, permit->queue);
    permit->queue = NULL;
}
