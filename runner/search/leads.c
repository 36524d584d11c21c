#include "runner/search/leads.h"

#include <glob.h>

#include "common/files.h"
#include "runner/index.h"

static void lead_free(void *data)
{
    struct lead *lead = data;
    g_free(lead->id);
    g_free(lead->path);
    g_clear_pointer(&lead->entry, index_entry_free);
    g_free(lead);
}

GPtrArray *leads_new(void)
{
    return g_ptr_array_new_with_free_func(lead_free);
}

char *label_split(const char *label, int *task)
{
    size_t digits = strspn(label, "0123456789");
    guint64 number = 0;
    bool is_element =
        digits > 0 && label[digits] == '_' &&
        g_ascii_string_to_unsigned(label + digits + 1, 10, 0, G_MAXINT, &number, NULL);
    *task = is_element ? (int)number : ANY_TASK;
    return is_element ? g_strndup(label, digits) : g_strdup(label);
}

static struct lead *named_lead(const char *label, const char *place, const char *name)
{
    struct lead *lead = g_new0(struct lead, 1);
    lead->id = label_split(label, &lead->task);
    lead->is_array = lead->task != ANY_TASK;
    lead->path = g_build_filename(place, name, NULL);
    return lead;
}

void leads_prepend(GPtrArray *leads, const char *label)
{
    g_ptr_array_insert(leads, 0, named_lead(label, "", label));
}

/* Without a prefix, a name starts with its cluster's. */
static void add_named(GPtrArray *leads, const char *id, const char *place, const char *prefix)
{
    struct error err;
    g_autofree char *glob = g_strconcat(prefix ? prefix : "*-", "*", NULL);
    g_autoptr(GPtrArray) names = folder_list(*place ? place : ".", glob, &err);
    for (guint i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        struct lead *lead =
            named_lead(prefix ? name + strlen(prefix) : strrchr(name, '-') + 1, place, name);
        if (!id || g_str_equal(lead->id, id))
            g_ptr_array_add(leads, lead);
        else
            lead_free(lead);
    }
}

static void add_indexed(GPtrArray *leads, const char *id)
{
    g_autoptr(GPtrArray) entries = index_read(id);
    g_ptr_array_set_free_func(entries, NULL);
    for (guint i = 0; i < entries->len; i++) {
        struct index_entry *entry = entries->pdata[i];
        struct lead *lead = g_new(struct lead, 1);
        *lead = (struct lead){g_strdup(entry->id), entry->is_array, ANY_TASK, NULL, entry};
        g_ptr_array_add(leads, lead);
    }
}

GPtrArray *leads_gather(const char *id, const char *report_dir)
{
    GPtrArray *leads = leads_new();
    g_autofree char *at_home = g_build_filename(g_get_home_dir(), HIDDEN_FOLDER, NULL);
    g_autofree char *central = g_build_filename(report_dir, g_get_user_name(), NULL);
    add_named(leads, id, "", "jobprof-");
    add_named(leads, id, HIDDEN_FOLDER, "");
    add_named(leads, id, at_home, "");
    if (*report_dir)
        add_named(leads, id, central, NULL);
    add_indexed(leads, id);
    return leads;
}

GPtrArray *lead_paths(const struct lead *lead, int task)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (lead->path) {
        if (task == ANY_TASK || task == lead->task)
            g_ptr_array_add(paths, g_strdup(lead->path));
        return paths;
    }
    glob_t matches = {0};
    g_autofree char *pattern = index_entry_glob(lead->entry, task);
    glob(pattern, 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        g_ptr_array_add(paths, g_strdup(matches.gl_pathv[i]));
    globfree(&matches);
    return paths;
}
