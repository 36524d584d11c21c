/* Whether Slurm can load the plugin. It says nothing to users when an optional one is missing. */
#include "common/files.h"
#include "spank/check/check.h"
#include "spank/check/read/library.h"
#include "spank/check/read/paths.h"

static void report_version(const struct findings *found, unsigned version)
{
    unsigned built = version >> 8;
    unsigned slurm = found->slurm_version >> 8;
    g_autofree char *fact =
        g_strdup_printf("%s is built for Slurm %u.%02u", found->plugin, built >> 8, built & 0xff);
    if (!slurm)
        result(UNKNOWN, "If this node has Slurm, put its commands in PATH.",
               "%s, and Slurm's own version was not found.", fact);
    else if (built != slurm)
        result(BROKEN, "Build and install jobprof with this Slurm's headers, and restart slurmd.",
               "%s, so Slurm %u.%02u refuses it.", fact, slurm >> 8, slurm & 0xff);
    else
        result(OK, NULL, "%s.", fact);
}

static void report_unusable(const struct findings *found, const char *why)
{
    bool has_own = g_file_test(found->own_plugin, G_FILE_TEST_EXISTS);
    g_autofree char *remedy =
        has_own && !(found->plugin && same_file(found->plugin, found->own_plugin))
            ? g_strdup_printf("Put %s on the line, and restart slurmd.", found->own_plugin)
            : g_strdup("Build and install jobprof with Slurm's headers, and restart slurmd.");
    if (has_own || found->slurm_conf || found->slurm_version)
        result(BROKEN, remedy, "%s.", why);
    else
        result(OK, NULL, "There is no plugin, and no Slurm that would need it.");
}

static unsigned read_version(const struct findings *found, struct error *err)
{
    if (!found->plugin) {
        fail(err, "%s is not in Slurm's PluginDir, %s", found->line[1],
             found->plugin_dirs ? found->plugin_dirs : "which was not found");
        return 0;
    }
    g_autoptr(library) plugin = library_open(found->plugin, err);
    unsigned version = plugin ? library_number(plugin, "plugin_version") : 0;
    if (plugin && !version)
        fail(err, "%s is damaged, or is not a plugin for Slurm", found->plugin);
    return version;
}

void check_plugin(struct findings *found)
{
    struct error err;
    unsigned version = read_version(found, &err);
    if (!version) {
        report_unusable(found, err.text);
        g_free(found->plugin);
        found->plugin = NULL;
        return;
    }
    report_version(found, version);
    if (!same_file(found->plugin, found->own_plugin))
        result(WARNING, "Check with that install's jobprof, or correct the line.",
               "The line names another install than this command's, whose plugin would be %s.",
               found->own_plugin);
}
