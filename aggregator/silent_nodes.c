#include "aggregator/silent_nodes.h"

#include <stdlib.h>

#define MAX_NAMES_IN_TEXT 8

static GHashTable *new_names(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void add_missing_nodes(GHashTable *missing, const struct step *step)
{
    if (step_has_all_nodes(step))
        return;
    g_autoptr(GHashTable) names = new_names();
    nodes_add_allocated(names, step->node_list, "");
    for (guint i = 0; i < step->nodes->len; i++)
        g_hash_table_remove(names, g_array_index(step->nodes, struct node_use, i).name);
    g_autoptr(GList) left = g_hash_table_get_keys(names);
    for (const GList *item = left; item; item = item->next)
        g_hash_table_add(missing, g_strdup(item->data));
}

GHashTable *missing_nodes(const struct job *job)
{
    GHashTable *missing = new_names();
    for (guint i = 0; i < job->steps->len; i++)
        add_missing_nodes(missing, job->steps->pdata[i]);
    return missing;
}

static char **sorted_names(GHashTable *names, guint *count)
{
    char **list = (char **)g_hash_table_get_keys_as_array(names, count);
    qsort(list, *count, sizeof *list, compare_node_names);
    return list;
}

char *missing_node_names(const struct step *step)
{
    guint count = 0;
    g_autoptr(GHashTable) missing = new_names();
    add_missing_nodes(missing, step);
    g_autofree char **names = sorted_names(missing, &count);
    if (count <= MAX_NAMES_IN_TEXT)
        return count ? g_strjoinv(", ", names) : NULL;
    names[MAX_NAMES_IN_TEXT] = NULL;
    g_autofree char *first = g_strjoinv(", ", names);
    return g_strdup_printf("%s and %u more", first, count - MAX_NAMES_IN_TEXT);
}

bool can_tell_idle(const struct job *job)
{
    bool has_own_step = false;
    guint64 last_number = 0;
    for (guint i = 0; i < job->steps->len; i++) {
        const struct part_step *facts = &((struct step *)job->steps->pdata[i])->facts;
        has_own_step |= (facts->flags & STEP_ENDS_JOB) != 0;
        last_number = MAX(last_number, g_ascii_strtoull(facts->step, NULL, 10));
    }
    /* No script counts the steps of an allocation, but their numbers may show a gap. */
    if (job_has_left_out_steps(job) || (!has_own_step && last_number >= job->steps->len))
        return false;
    const struct part_job *ending = &job->ending;
    return ending->state[0] && !g_str_equal(ending->state, "NODE_FAIL") &&
           !g_str_equal(ending->state, "REQUEUED") && !job->problems->len &&
           (has_own_step || !(ending->flags & JOB_HAS_SCRIPT));
}
