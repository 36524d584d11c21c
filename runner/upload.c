#include "runner/upload.h"

#include "aggregator/job_summary.h"
#include "runner/publish.h"

char *upload_make(const struct folder *folder, uint32_t attempt, uint32_t *revision,
                  struct error *err)
{
    g_autofree char *list_id = NULL;
    struct job *job =
        merge_folder(folder, (struct merge_choice){attempt, REPORT_LOG_BYTES}, &list_id, err);
    if (!job)
        return NULL;
    for (guint i = 0; i < job->steps->len; i++)
        g_clear_pointer(&((struct step *)job->steps->pdata[i])->arguments, g_ptr_array_unref);
    for (guint i = 0; i < job->problems->len; i++) {
        g_free(job->problems->pdata[i]);
        job->problems->pdata[i] = g_strdup("a file of the report folder cannot be read");
    }
    g_autoptr(GList) places = g_hash_table_get_keys(job->places.places);
    for (const GList *item = places; item; item = item->next)
        ((struct part_place *)item->data)->file[0] = '\0';
    *revision = job->node_parts;
    g_autoptr(json_t) summary = job_summary(job);
    job_free(job);
    summary_drop_paths(summary);
    json_object_set_new(summary, "data_id", json_string(list_id));
    char *text = json_dumps(summary, JSON_COMPACT | SUMMARY_PRECISION);
    if (!text)
        fail(err, "cannot encode the summary");
    return text;
}
