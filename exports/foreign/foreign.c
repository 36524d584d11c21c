#include "exports/foreign/foreign.h"

#include <string.h>

#include "common/files.h"

static bool has_suffix(const char *path, const char *suffix)
{
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot, suffix) == 0;
}

static bool is_named_as_trace(const char *path)
{
    return has_suffix(path, ".otf2") || has_suffix(path, ".trc") || has_suffix(path, ".edf");
}

static bool holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool foreign_trace_is(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return is_named_as_trace(path);
    bool is_job_id = !path[strspn(path, "0123456789_+")];
    if (is_job_id || holds(path, "summary.json") || holds(path, "data/job"))
        return false;
    struct error ignored;
    g_autoptr(GPtrArray) names = folder_list(path, "*", &ignored);
    for (guint i = 0; names && i < names->len; i++) {
        if (is_named_as_trace(names->pdata[i]))
            return true;
    }
    return false;
}

struct trace *foreign_trace_open(const char *path, struct error *err)
{
    fail(err, "cannot read %s: this build has no reader for it", path);
    return NULL;
}
