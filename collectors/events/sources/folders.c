#include "collectors/events/sources/folders.h"

#include <string.h>

static int compare_names(const void *first, const void *second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}

GPtrArray *folder_names(const char *folder)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = folder ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    return names;
}

char *folder_find(const char *folder, const char *name)
{
    g_autoptr(GPtrArray) names = folder_names(folder);
    for (guint i = 0; i < names->len; i++) {
        if (g_ascii_strcasecmp(names->pdata[i], name) == 0)
            return g_build_filename(folder, names->pdata[i], NULL);
    }
    return NULL;
}

char *folder_read(const char *folder, const char *name)
{
    g_autofree char *path = folder_find(folder, name);
    char *text = NULL;
    return path && g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}
