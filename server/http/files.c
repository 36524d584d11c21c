/* The dashboard's files. They hold no data, so anyone may have them. They must refer to each other
 * and to the API by relative URLs, since a proxy may serve them under any path. */
#include <string.h>

#include "common/embedded.h"
#include "server/http/routes.h"

/* server/Local.am lists them. */
extern const struct embedded_file server_files[];

static const char *const types[][2] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
    {".json", "application/json"},
    {"", "application/octet-stream"},
};

/* A route's file is a pattern. The scripts go out as one, and the styles too, since none is cached
 * and a login proxy checks each request. */
static void handle_file(struct request *request)
{
    const char *pattern = request->route->file;
    g_autoptr(GString) text = g_string_new(NULL);
    for (const struct embedded_file *file = server_files; file->name; file++) {
        if (g_pattern_match_simple(pattern, file->name))
            g_string_append_len(text, file->text, (gssize)file->size);
    }
    size_t type = 0;
    while (!g_str_has_suffix(pattern, types[type][0]))
        type++;
    reply_text(request, types[type][1], text->str, text->len);
}

const struct route file_routes[] = {
    {"GET", "/", FOR_ANYONE, handle_file, .file = "index.html"},
    {"GET", "/jobs/{cluster}/{id}", FOR_ANYONE, handle_file, .file = "job.html"},
    {"GET", "/dashboard.js", FOR_ANYONE, handle_file, .file = "*.js"},
    {"GET", "/dashboard.css", FOR_ANYONE, handle_file, .file = "*.css"},
    {"GET", "/icon.svg", FOR_ANYONE, handle_file, .file = "icon.svg"},
    {"GET", "/api/v1/openapi.json", FOR_ANYONE, handle_file, .file = "openapi.json"},
    {0},
};
