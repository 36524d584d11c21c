#include "formats/record_reader.h"

#include "common/files.h"
#include "formats/record_walk.h"

#define FIRST_SEGMENT ".0"

GPtrArray *record_list(const char *spool, struct error *err)
{
    GPtrArray *paths = folder_list(spool, RECORD_PREFIX "*" FIRST_SEGMENT, err);
    for (guint i = 0; paths && i < paths->len; i++) {
        g_autofree char *name = paths->pdata[i];
        name[strlen(name) - strlen(FIRST_SEGMENT)] = '\0';
        paths->pdata[i] = g_build_filename(spool, name, NULL);
    }
    return paths;
}

void *section_append(GArray *array, const struct section *section)
{
    size_t size = g_array_get_element_size(array);
    g_array_set_size(array, array->len + 1);
    void *element = array->data + (array->len - 1) * size;
    section_copy(element, size, section);
    return element;
}

static void take_requests(struct record *record, const struct section *section)
{
    struct record_requests requests;
    section_copy(&requests, sizeof requests, section);
    for (size_t i = 0; i < REQUESTS_PER_SECTION; i++) {
        if (requests.each[i].state & REQUEST_IS_ACTIVE)
            g_array_append_val(record->requests, requests.each[i]);
    }
}

static void take_section(void *context, const struct section *section)
{
    struct record *record = context;
    if (section->type == RECORD_PROCESS) {
        section_copy(&record->process, sizeof record->process, section);
        TERMINATE(record->process.launch.key);
        TERMINATE(record->process.program);
        TERMINATE(record->process.app);
    } else if (section->type == RECORD_RANK) {
        section_copy(&record->rank, sizeof record->rank, section);
        TERMINATE(record->rank.library);
    } else if (section->type == RECORD_THREAD) {
        section_append(record->threads, section);
    } else if (section->type == RECORD_FUNCTION) {
        struct record_function *function = section_append(record->functions, section);
        TERMINATE(function->name);
    } else if (section->type == RECORD_PAIRS) {
        section_append(record->pairs, section);
    } else if (section->type == RECORD_MODULE) {
        struct record_module *module = section_append(record->modules, section);
        TERMINATE(module->file.path);
    } else if (section->type == RECORD_CALL_SITE) {
        section_append(record->call_sites, section);
    } else if (section->type == RECORD_REQUESTS) {
        take_requests(record, section);
    } else if (section->type == LOG_HEAD) {
        section_copy(&record->log, sizeof record->log, section);
        TERMINATE(record->log.test_clock);
    } else if (section->type == RECORD_TRACE) {
        section_copy(&record->trace, sizeof record->trace, section);
        TERMINATE(record->trace.test_clock);
    }
}

struct record *record_read(const char *path, struct error *err)
{
    struct record *record = g_new0(struct record, 1);
    record->threads = g_array_new(FALSE, FALSE, sizeof(struct record_thread));
    record->functions = g_array_new(FALSE, FALSE, sizeof(struct record_function));
    record->pairs = g_array_new(FALSE, FALSE, sizeof(struct record_pairs));
    record->modules = g_array_new(FALSE, FALSE, sizeof(struct record_module));
    record->call_sites = g_array_new(FALSE, FALSE, sizeof(struct record_call_site));
    record->requests = g_array_new(FALSE, FALSE, sizeof(struct record_request));
    g_autofree char *spool = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    record->pid = record_pid(spool, name);
    int result = record_walk(path, RECORD_MAX_SEGMENTS, take_section, record, err);
    if (result == 0 && record->process.section.type == RECORD_PROCESS)
        return record;
    if (result == 0)
        fail(err, "%s is damaged, or in another format", path);
    record_free(record);
    return NULL;
}

void record_free(struct record *record)
{
    g_array_unref(record->threads);
    g_array_unref(record->functions);
    g_array_unref(record->pairs);
    g_array_unref(record->modules);
    g_array_unref(record->call_sites);
    g_array_unref(record->requests);
    g_free(record);
}
