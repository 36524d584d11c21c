/* Whether each slurmd has the plugin. It keeps it loaded, and decides only at its start whether
 * jobs get SPANK's prolog and epilog. */
#include <stdlib.h>
#include <unistd.h>

#include "common/files.h"
#include "spank/check/check.h"
#include "spank/check/read/daemons.h"
#include "spank/check/read/paths.h"
#include "spank/check/read/slurm_conf.h"

#define RESTART "Restart slurmd; running jobs go on."

/* The path of a file that was replaced ends in " (deleted)". */
static const char *loaded_plugin(const struct daemon *daemon, const char *plugin)
{
    for (guint i = 0; i < daemon->mapped->len; i++) {
        const char *path = strchr(daemon->mapped->pdata[i], '/');
        if (path && (g_strcmp0(path, plugin) == 0 || strstr(basename(path), PLUGIN_STEM)))
            return path;
    }
    return NULL;
}

static void report_daemon(const struct findings *found, const struct daemon *daemon)
{
    g_autofree char *plugin = realpath(found->plugin, NULL);
    const char *loaded = loaded_plugin(daemon, plugin);
    if (loaded && same_file(loaded, found->plugin))
        result(OK, NULL, "%s has loaded the plugin.", daemon->title);
    else if (loaded)
        result(WARNING, RESTART, "%s still has an older copy of the plugin: %s.", daemon->title,
               loaded);
    else if (slurm_setting_has(found->slurm_settings, "prologflags", "RunInJob"))
        result(OK, NULL, "%s has not loaded the plugin, and under RunInJob need not.",
               daemon->title);
    else
        result(BROKEN, RESTART,
               "%s has not loaded the plugin, so jobs get no default profile, and nothing "
               "finishes their reports or clears their spools.",
               daemon->title);
}

static const char *other_conf(const struct findings *found, const struct daemon *daemon)
{
    const char *conf = daemon->slurm_conf ? daemon->slurm_conf : found->default_slurm_conf;
    return conf && g_path_is_absolute(conf) && !same_file(conf, found->slurm_conf) ? conf : NULL;
}

static void report_none(const struct findings *found, const GPtrArray *daemons)
{
    const struct daemon *first = daemons->len ? daemons->pdata[0] : NULL;
    if (first)
        result(UNKNOWN, "To check that one, set SLURM_CONF to it.",
               "No slurmd here reads this slurm.conf; %s reads %s.", first->title,
               other_conf(found, first));
    else if (access("/proc/1/comm", R_OK) != 0)
        result(UNKNOWN, AS_ROOT, "It needs root to see other users' processes here.");
    else
        result(OK, NULL, "No slurmd runs here, as on a login node.");
}

void check_slurmd(struct findings *found)
{
    if (!found->line || !found->plugin) {
        result(UNKNOWN, "See the results for plugstack and plugin.",
               "Not checked without a line that names a plugin.");
        return;
    }
    g_autoptr(GPtrArray) daemons = daemons_find();
    unsigned seen = 0;
    unsigned hidden = 0;
    for (guint i = 0; i < daemons->len; i++) {
        const struct daemon *daemon = daemons->pdata[i];
        if (!daemon->mapped) {
            hidden++;
        } else if (!other_conf(found, daemon)) {
            report_daemon(found, daemon);
            seen++;
        }
    }
    if (hidden && !seen)
        result(UNKNOWN, AS_ROOT, "It needs root to see whether slurmd has loaded the plugin.");
    else if (!seen)
        report_none(found, daemons);
}
