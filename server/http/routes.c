#include "server/http/routes.h"

#define FILTERS "from to cluster user account partition app"

static const struct route api_routes[] = {
    {"POST", "/api/v1/jobs", FOR_UPLOADERS, handle_upload, .max_body_bytes = MAX_BODY_BYTES},
    {"GET", "/api/v1/jobs", FOR_READERS, handle_job_list,
     .parameters = FILTERS " state finding id q cursor limit format"},
    {"GET", "/api/v1/jobs/{cluster}/{id}", FOR_READERS, handle_job, .parameters = "start"},
    {"GET", "/api/v1/jobs/{cluster}/{id}/document", FOR_READERS, handle_job_document,
     .parameters = "start"},
    {"GET", "/api/v1/jobs/{cluster}/{id}/mail", FOR_MAILERS, handle_job_mail,
     .parameters = "user from attempt about"},
    {"GET", "/digest/{secret}", FOR_ANYONE, handle_digest_page, .parameters = NULL},
    {"POST", "/digest/{secret}", FOR_ANYONE, handle_digest_choice, .parameters = "wanted",
     .max_body_bytes = KIB},
    {"POST", "/api/v1/session", FOR_ANYONE, handle_sign_in, .max_body_bytes = KIB},
    {"DELETE", "/api/v1/session", FOR_ANYONE, handle_sign_out, .parameters = ""},
    {"GET", "/api/v1/me", FOR_READERS, handle_who_am_i, .parameters = ""},
    {"GET", "/api/v1/overview", FOR_READERS, handle_overview, .parameters = FILTERS " step"},
    {"GET", "/api/v1/rankings", FOR_READERS, handle_rankings,
     .parameters = FILTERS " by order limit"},
    {"GET", "/api/v1/libraries", FOR_READERS, handle_view, .view = view_libraries,
     .parameters = FILTERS " limit"},
    {"GET", "/api/v1/mpi-functions", FOR_READERS, handle_view, .view = view_functions,
     .parameters = FILTERS " limit"},
    {"GET", "/api/v1/message-sizes", FOR_READERS, handle_view, .view = view_message_sizes,
     .parameters = FILTERS},
    {"GET", "/api/v1/findings", FOR_READERS, handle_view, .view = view_findings,
     .parameters = FILTERS " limit"},
    {"GET", "/api/v1/slow-nodes", FOR_READERS, handle_view, .view = view_slow_nodes,
     .parameters = FILTERS " limit"},
    {"GET", "/api/v1/slower-apps", FOR_READERS, handle_view, .view = view_slower_apps,
     .parameters = FILTERS " limit"},
    {"GET", "/api/v1/filters", FOR_READERS, handle_filters, .parameters = FILTERS},
    {"GET", "/metrics", FOR_ADMINS, handle_metrics, .parameters = NULL},
    {"GET", "/healthz", FOR_ANYONE, handle_health, .parameters = NULL},
    {0},
};

/* Fills in the parts, unless that is NULL. */
static bool path_matches(const char *pattern, const char *path, char **parts)
{
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }
        size_t length = strcspn(path, "/");
        if (!length)
            return false;
        if (parts)
            *parts++ = g_strndup(path, length);
        pattern = strchr(pattern, '}') + 1;
        path += length;
    }
    return !*path;
}

static int find_route(struct request *request, const char *method, const char *path)
{
    const struct route *tables[] = {api_routes, file_routes};
    g_autoptr(GString) allowed = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const struct route *route = tables[i]; route->method; route++) {
            if (!path_matches(route->path, path, NULL))
                continue;
            if (strcmp(route->method, strcmp(method, "HEAD") == 0 ? "GET" : method) == 0) {
                request->route = route;
                path_matches(route->path, path, request->path_parts);
                return 0;
            }
            g_string_append_printf(allowed, allowed->len ? ", %s" : "%s", route->method);
        }
    }
    if (!allowed->len)
        return reply_error(request, MHD_HTTP_NOT_FOUND, "there is nothing at %.200s", path);
    reply_error(request, MHD_HTTP_METHOD_NOT_ALLOWED, "this route takes %s", allowed->str);
    reply_add_header(request, "Allow", allowed->str);
    return -1;
}

struct header_count {
    const char *name;
    int count;
};

static mhd_result count_header(void *context, enum MHD_ValueKind kind G_GNUC_UNUSED,
                               const char *name, const char *value G_GNUC_UNUSED)
{
    struct header_count *header = context;
    header->count += g_ascii_strcasecmp(name, header->name) == 0;
    return MHD_YES;
}

static int take_proxied_user(struct request *request)
{
    struct header_count header = {request->config->user_header, 0};
    if (!header.name)
        return reply_error(request, MHD_HTTP_FORBIDDEN,
                           "a proxy token needs a server that was started with --user-header");
    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, count_header, &header);
    const char *user = request_header(request, header.name);
    /* A proxy that adds its header to the browser's own would let that one name the user. */
    if (header.count != 1 || !*user || !g_utf8_validate(user, -1, NULL))
        return reply_error(request, MHD_HTTP_FORBIDDEN,
                           "the proxy must name the user in one %s header", header.name);
    request->caller.user = user;
    return 0;
}

static int identify(struct request *request)
{
    struct error err;
    struct credentials credentials = {
        request_header(request, "Authorization"),
        MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, SESSION_COOKIE)};
    if (!credentials.authorization && !credentials.session)
        return reply_error(request, MHD_HTTP_UNAUTHORIZED,
                           "sign in, or send a token as \"Authorization: Bearer TOKEN\"");
    g_auto(loan_t) loan = store_borrow(request->config->store, TO_READ, &err);
    if (!loan.db || caller_identify(&request->caller, loan.db, &credentials, &err) < 0)
        return reply_unavailable(request, &err);
    if (request->caller.token.role == ROLE_NONE)
        return reply_error(request, MHD_HTTP_UNAUTHORIZED,
                           credentials.authorization ? "the token is unknown, or has been revoked"
                                                     : "the session has ended; sign in again");
    return 0;
}

static int check_audience(struct request *request)
{
    enum audience audience = request->route->audience;
    if (audience == FOR_ANYONE)
        return 0;
    if (identify(request) < 0)
        return -1;
    enum role role = request->caller.token.role;
    if (audience == FOR_READERS && role == ROLE_PROXY)
        return take_proxied_user(request);
    if (audience == FOR_MAILERS && role == ROLE_MAIL)
        return g_str_equal(request->caller.token.name, request->path_parts[0])
                   ? 0
                   : reply_error(request, MHD_HTTP_FORBIDDEN, "the token is for cluster \"%s\"",
                                 request->caller.token.name);
    if (audience == FOR_MAILERS && role != ROLE_ADMIN)
        return reply_error(request, MHD_HTTP_FORBIDDEN,
                           "this needs a mail token, and the role is %s", role_names[role]);
    enum role needed = audience == FOR_UPLOADERS ? ROLE_UPLOAD : ROLE_ADMIN;
    if (role == needed)
        return 0;
    return reply_error(request, MHD_HTTP_FORBIDDEN, "this needs an %s token, and the role is %s",
                       role_names[needed], role_names[role]);
}

int route_admit(struct request *request, const char *method, const char *path)
{
    if (find_route(request, method, path) < 0 || check_audience(request) < 0)
        return -1;
    return request->route->parameters ? parameters_check(request, request->route->parameters) : 0;
}
