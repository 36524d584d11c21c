/* The dashboard's files. They hold no data, so anyone may have them. They must refer to each other
 * and to the API by relative URLs, since a proxy may serve them under any path. */
#include <string.h>

#include "aggregator/findings/findings.h"
#include "common/common.h"
#include "reports/words.h"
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

/* Fills in what web/dashboard/words.js declares. */
static void append_words(GString *script)
{
    json_t *endings = json_object();
    for (const struct slurm_ending *ending = slurm_endings; ending->state; ending++)
        json_object_set_new(endings, ending->state, json_string(ending->label));
    g_autoptr(json_t) words =
        json_pack("{s:o, s:o, s:s, s:s, s:s, s:s, s:s, s:s}", "findings", finding_titles(),
                  "endings", endings, "busy", BUSY_MEANING, "callBytes", CALL_BYTES_MEANING,
                  "callTime", CALL_TIME_MEANING, "cpuHours", CPU_HOURS_MEANING, "stake",
                  STAKE_MEANING, "messageSizes", MESSAGE_SIZES_NOTE);
    g_autofree char *json = json_dumps(words, JSON_COMPACT);
    g_string_append_printf(script, "Object.assign(WORDS, %s);\n", json);
}

/* The scripts go out as one, and the styles too, since none is cached
 * and a login proxy checks each request. */
void reply_file(struct request *request, const char *pattern)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const struct embedded_file *file = server_files; file->name; file++) {
        if (!g_pattern_match_simple(pattern, file->name))
            continue;
        g_string_append_len(text, file->text, (gssize)file->size);
        if (g_str_equal(file->name, "words.js"))
            append_words(text);
    }
    size_t type = 0;
    while (!g_str_has_suffix(pattern, types[type][0]))
        type++;
    reply_text(request, types[type][1], text->str, text->len);
}

static void handle_file(struct request *request)
{
    reply_file(request, request->route->file);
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
