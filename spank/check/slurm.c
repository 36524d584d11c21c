/* Which Slurm is installed, and which slurm.conf it reads. */
#include <stdlib.h>
#include <unistd.h>

#include "spank/check/check.h"
#include "spank/check/read/library.h"
#include "spank/check/read/paths.h"
#include "spank/check/read/slurm_conf.h"

/* The library that has the paths that Slurm was built with, or NULL. */
static char *library_of(const char *command)
{
    struct error err;
    g_autofree char *path = g_find_program_in_path(command);
    g_autofree char *real = path ? realpath(path, NULL) : NULL;
    g_autoptr(library) program = real ? library_open(real, &err) : NULL;
    if (!program)
        return NULL;
    const char *listed = library_tag(program, DT_RUNPATH);
    if (!listed)
        listed = library_tag(program, DT_RPATH);
    g_autofree char *origin = g_path_get_dirname(real);
    g_auto(GStrv) pieces = g_strsplit(listed ? listed : "", "$ORIGIN", -1);
    g_autofree char *folders = g_strjoinv(origin, pieces);
    return path_search(folders, "libslurmfull.so");
}

/* Sites often put a script in the place of srun. */
static char *find_slurm_library(void)
{
    static const char *const commands[] = {"srun", "sinfo", "slurmd"};
    char *path = NULL;
    for (size_t i = 0; !path && i < G_N_ELEMENTS(commands); i++)
        path = library_of(commands[i]);
    return path;
}

static char *find_default_conf(const char *slurm_library)
{
    struct error err;
    g_autoptr(library) slurm = slurm_library ? library_open(slurm_library, &err) : NULL;
    const char *built_in = slurm ? library_string(slurm, "default_slurm_config_file") : NULL;
    const char *places[] = {built_in ? built_in : "/etc/slurm/slurm.conf", CONFIGLESS_SLURM_CONF};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        if (access(places[i], F_OK) == 0)
            return g_strdup(places[i]);
    }
    return NULL;
}

static void read_conf(struct findings *found, bool is_installed)
{
    struct error err;
    const char *named = getenv("SLURM_CONF");
    found->slurm_conf = g_strdup(named ? named : found->default_slurm_conf);
    if (!found->slurm_conf && is_installed)
        result(UNKNOWN, "Check a compute node, or set SLURM_CONF to a copy of slurm.conf.",
               "Found no slurm.conf. A configless login node keeps none, and slurmctld is not "
               "asked for it.");
    else if (!found->slurm_conf)
        result(UNKNOWN, "If this node has Slurm, put its commands in PATH.",
               "Found no Slurm. `jobprof run` works without it.");
    else if (!(found->slurm_settings = slurm_conf_read(found->slurm_conf, &err)))
        result(BROKEN, named ? "Correct the file, or SLURM_CONF." : "Correct the file.", "%s.",
               err.text);
}

/* Slurm's own plugins carry its version. */
static unsigned version_in(const char *plugin_dirs)
{
    struct error err;
    g_autofree char *path = path_search(plugin_dirs, "select_cons_tres.so");
    g_autoptr(library) plugin = path ? library_open(path, &err) : NULL;
    return plugin ? library_number(plugin, "plugin_version") : 0;
}

void check_slurm(struct findings *found)
{
    g_autofree char *slurm_library = find_slurm_library();
    g_autofree char *own_plugins = slurm_library ? g_path_get_dirname(slurm_library) : NULL;
    found->default_slurm_conf = find_default_conf(slurm_library);
    read_conf(found, slurm_library != NULL);
    found->plugin_dirs = g_strdup(slurm_setting(found->slurm_settings, "plugindir", own_plugins));
    unsigned version = found->slurm_version = version_in(found->plugin_dirs);
    if (found->slurm_settings && version)
        result(OK, NULL, "Slurm %u.%02u.%u reads %s.", version >> 16, version >> 8 & 0xff,
               version & 0xff, found->slurm_conf);
    else if (found->slurm_settings)
        result(OK, NULL, "Slurm reads %s.", found->slurm_conf);
}
