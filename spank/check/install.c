/* Whether the parts that the plugin starts and preloads are where it looks for them. */
#include <errno.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/install.h"
#include "spank/check/check.h"
#include "spank/check/read/paths.h"

char *installed_path(const struct findings *found, const char *wanted)
{
    char path[PATH_MAX];
    if (found->plugin)
        install_locate(found->plugin, PKGLIBDIR, wanted, path);
    else
        install_locate("/proc/self/exe", PKGLIBEXECDIR, wanted, path);
    return g_strdup(path);
}

static bool has_part(const char *path, int use)
{
    if (access(path, use) == 0)
        return true;
    result(BROKEN,
           "Install jobprof again. The line must name the plugin in its install, or a link "
           "to it, not a copy.",
           "Cannot %s %s: %s.", use == X_OK ? "run" : "read", path, g_strerror(errno));
    return false;
}

static bool is_open_to_users(const char *path)
{
    g_autofree char *closed = path ? path_closed_to_users(path, S_IROTH) : NULL;
    if (closed)
        result(WARNING, "Open it with chmod o+rX.",
               "Not all users can read %s, and those who cannot get no profile.", closed);
    return !closed;
}

void check_install(struct findings *found)
{
    g_autofree char *helpers = installed_path(found, PKGLIBEXECDIR);
    g_autofree char *front =
        installed_path(found, PKGLIBDIR PRELOAD_FOLDER NATIVE_LIB "/" FRONT_LIBRARY_NAME);
    bool is_whole =
        has_part(front, R_OK) && is_open_to_users(found->plugin) && is_open_to_users(front);
    g_auto(GStrv) names = g_strsplit(helper_names, " ", -1);
    for (char **name = names; *name; name++) {
        /* It is packaged with the plugin, and nothing else starts it. */
        if (!found->plugin && g_str_equal(*name, "jobprof-finisher"))
            continue;
        g_autofree char *path = g_build_filename(helpers, *name, NULL);
        if (!has_part(path, X_OK))
            is_whole = false;
    }
    if (is_whole)
        result(OK, NULL, "The preload library is there, and all helpers are in %s.", helpers);
}
