#include "formats/record_reader.h"

#include <errno.h>

#include "common/files.h"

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

static void *append(GArray *array, const struct section *section)
{
    size_t size = g_array_get_element_size(array);
    g_array_set_size(array, array->len + 1);
    void *element = array->data + (array->len - 1) * size;
    section_copy(element, size, section);
    return element;
}

static void take_section(struct record *record, const struct section *section)
{
    if (section->version != SECTION_VERSION)
        return;
    if (section->type == RECORD_PROCESS) {
        section_copy(&record->process, sizeof record->process, section);
        TERMINATE(record->process.launch_key);
        TERMINATE(record->process.program);
        TERMINATE(record->process.library);
        TERMINATE(record->process.app);
    } else if (section->type == RECORD_THREAD) {
        append(record->threads, section);
    } else if (section->type == RECORD_FUNCTION) {
        struct record_function *function = append(record->functions, section);
        TERMINATE(function->name);
    } else if (section->type == RECORD_PAIRS) {
        append(record->pairs, section);
    }
}

static bool take_segment(struct record *record, const char *bytes, size_t length)
{
    const struct record_segment *segment = (const void *)bytes;
    if (length < sizeof *segment || segment->format != RECORD_FORMAT ||
        memcmp(segment->magic, RECORD_MAGIC, sizeof segment->magic) != 0)
        return false;
    size_t offset = sizeof *segment;
    while (offset + sizeof(struct section) <= length) {
        const struct section *section = (const void *)(bytes + offset);
        if (section->size == 0)
            return true;
        if (section->size % RECORD_ALIGNMENT || section->size > length - offset)
            return false;
        take_section(record, section);
        offset += section->size;
    }
    /* Sections reach to the end only in a full segment, whose size is a power of two. */
    return offset == length && (length & (length - 1)) == 0;
}

static int read_segments(struct record *record, const char *path, unsigned most, struct error *err)
{
    /* Reading, unlike mapping, is safe from truncation. */
    static _Alignas(RECORD_ALIGNMENT) char bytes[RECORD_SEGMENT_MAX_BYTES];
    for (unsigned number = 0; number < most; number++) {
        g_autofree char *name = g_strdup_printf("%s.%u", path, number);
        g_autoptr(FILE) file = file_open_regular(name, err);
        if (!file)
            return number > 0 && errno == ENOENT ? 0 : -1;
        size_t length = fread(bytes, 1, RECORD_SEGMENT_MAX_BYTES, file);
        /* The process may have been killed while it made a further segment. */
        if (number > 0 && (length == 0 || bytes[0] == '\0'))
            return 0;
        if (!take_segment(record, bytes, length) || record->process.section.type != RECORD_PROCESS)
            return fail(err, "%s is damaged, or in another format", name);
    }
    return 0;
}

static struct record *read_some(const char *path, unsigned segments, struct error *err)
{
    struct record *record = g_new0(struct record, 1);
    record->threads = g_array_new(FALSE, FALSE, sizeof(struct record_thread));
    record->functions = g_array_new(FALSE, FALSE, sizeof(struct record_function));
    record->pairs = g_array_new(FALSE, FALSE, sizeof(struct record_pairs));
    const char *name = strrchr(path, '/');
    sscanf(name ? name + 1 : path, RECORD_PREFIX "%9d", &record->pid);
    if (read_segments(record, path, segments, err) == 0)
        return record;
    record_free(record);
    return NULL;
}

struct record *record_read(const char *path, struct error *err)
{
    return read_some(path, RECORD_MAX_SEGMENTS, err);
}

int record_read_process(const char *path, struct record_process *process, struct error *err)
{
    struct record *record = read_some(path, 1, err);
    if (!record)
        return -1;
    *process = record->process;
    record_free(record);
    return 0;
}

void record_free(struct record *record)
{
    g_array_unref(record->threads);
    g_array_unref(record->functions);
    g_array_unref(record->pairs);
    g_free(record);
}
