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

static void handle_file(struct request *request)
{
    const struct embedded_file *file = server_files;
    while (file->name && strcmp(file->name, request->route->file) != 0)
        file++;
    g_assert(file->name);
    size_t type = 0;
    while (!g_str_has_suffix(file->name, types[type][0]))
        type++;
    reply(request, MHD_HTTP_OK, types[type][1],
          MHD_create_response_from_buffer(file->size, (char *)file->text, MHD_RESPMEM_PERSISTENT));
}

const struct route file_routes[] = {
    {"GET", "/", FOR_ANYONE, handle_file, .file = "index.html"},
    {"GET", "/jobs/{cluster}/{id}", FOR_ANYONE, handle_file, .file = "job.html"},
    {"GET", "/api/v1/openapi.json", FOR_ANYONE, handle_file, .file = "openapi.json"},
    {0},
};
