#include "spank/check/read/mpi_search.h"

#include <stdlib.h>

#include "common/files.h"
#include "spank/check/read/paths.h"

static void add_file(GPtrArray *paths, const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    if (real && !g_ptr_array_find_with_equal_func(paths, real, g_str_equal, NULL))
        g_ptr_array_add(paths, g_steal_pointer(&real));
}

static void add_folder(GPtrArray *paths, const char *folder)
{
    struct error err;
    g_autoptr(GPtrArray) names = folder_list(folder, "libmpi*.so*", &err);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        add_file(paths, path);
    }
}

static void add_beside_launchers(GPtrArray *paths, const char *folder)
{
    static const char *const launchers[] = {"mpirun", "mpiexec"};
    static const char *const places[] = {"../lib", "../lib64", "../lib/release"};
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        g_autofree char *launcher = g_build_filename(folder, launchers[i], NULL);
        g_autofree char *real = realpath(launcher, NULL);
        for (size_t j = 0; real && j < G_N_ELEMENTS(places); j++) {
            g_autofree char *place = path_beside(real, places[j]);
            add_folder(paths, place);
        }
    }
}

static void add_from_variable(GPtrArray *paths, const char *variable,
                              void (*add)(GPtrArray *, const char *))
{
    const char *list = getenv(variable);
    g_auto(GStrv) folders = g_strsplit(list ? list : "", ":", -1);
    for (char **folder = folders; *folder; folder++)
        add(paths, *folder);
}

static void add_from_cache(GPtrArray *paths)
{
    const char *arrow = " => ";
    g_autofree char *listing = NULL;
    char *command[] = {"/sbin/ldconfig", "--print-cache", NULL};
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing, NULL,
                      NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *target = strstr(*line, arrow);
        if (target && g_str_has_prefix(*line, "\tlibmpi"))
            add_file(paths, target + strlen(arrow));
    }
}

GPtrArray *mpi_search(void)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    add_from_variable(paths, "LD_LIBRARY_PATH", add_folder);
    add_from_variable(paths, "PATH", add_beside_launchers);
    add_from_cache(paths);
    return paths;
}
