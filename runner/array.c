#include "runner/array.h"

#include "aggregator/array_summary.h"
#include "common/files.h"
#include "runner/publish.h"

static bool parse_number(const char *text, int *number)
{
    guint64 value = 0;
    bool parsed = g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT, &value, NULL);
    *number = (int)value;
    return parsed;
}

/* Notes each PLACE/PREFIXn, unless an earlier place had element n. */
static void find_elements(GTree *paths, const char *place, const char *prefix)
{
    struct error err;
    g_autoptr(GPtrArray) names = folder_list(place, "*_[0-9]*", &err);
    for (guint i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        int task = 0;
        if (g_str_has_prefix(name, prefix) && parse_number(name + strlen(prefix), &task) &&
            !g_tree_lookup(paths, GINT_TO_POINTER(task)))
            g_tree_insert(paths, GINT_TO_POINTER(task), g_build_filename(place, name, NULL));
    }
}

/* Clusters that share report_dir have ids in common, so only the first one's elements are taken. */
static void find_central_elements(GTree *paths, const char *report_dir, const char *array_job)
{
    struct error err;
    g_autofree char *own = g_build_filename(report_dir, g_get_user_name(), NULL);
    g_autofree char *glob = g_strdup_printf("*-%s_[0-9]*", array_job);
    g_autoptr(GPtrArray) names = folder_list(own, glob, &err);
    if (!names || !names->len)
        return;
    char *prefix = names->pdata[0];
    strrchr(prefix, '_')[1] = '\0';
    find_elements(paths, own, prefix);
}

static gboolean add_element(void *task, void *path, void *elements)
{
    struct error err;
    struct folder folder = {0};
    g_strlcpy(folder.path, path, sizeof folder.path);
    g_autoptr(json_t) summary = current_summary(&folder, &err);
    if (summary)
        array_add(elements, GPOINTER_TO_INT(task), summary);
    else
        array_add_unreadable(elements, GPOINTER_TO_INT(task), err.text);
    return FALSE;
}

static int compare_tasks(const void *one, const void *other, void *unused)
{
    (void)unused;
    return COMPARE(GPOINTER_TO_INT(one), GPOINTER_TO_INT(other));
}

json_t *summarise_array(const char *array_job, const char *report_dir)
{
    if (!*array_job || array_job[strspn(array_job, "0123456789")])
        return NULL;
    g_autoptr(GTree) paths = g_tree_new_full(compare_tasks, NULL, NULL, g_free);
    g_autofree char *asked = g_strdup_printf("jobprof-%s_", array_job);
    g_autofree char *hidden = g_strdup_printf("%s_", array_job);
    g_autofree char *at_home = g_build_filename(g_get_home_dir(), ".jobprof", NULL);
    find_elements(paths, ".", asked);
    find_elements(paths, ".jobprof", hidden);
    find_elements(paths, at_home, hidden);
    if (*report_dir)
        find_central_elements(paths, report_dir, array_job);
    if (g_tree_nnodes(paths) == 0)
        return NULL;
    g_autoptr(GArray) elements = array_new();
    g_tree_foreach(paths, add_element, elements);
    return array_summary(array_job, elements);
}
