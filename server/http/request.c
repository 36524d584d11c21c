#include "server/http/request.h"

#include <stdlib.h>
#include <string.h>

#include "server/log.h"

#define RETRY_AFTER_SECONDS "5"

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
