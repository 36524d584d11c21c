/* What went unmeasured in the step: the notes that processes left in the spool in place of a
 * record, and the programs in its command whose MPI calls the front library has not seen. */
#include <stdlib.h>

#include "collectors/collect.h"
#include "collectors/static_mpi.h"
#include "common/files.h"
#include "common/library.h"
#include "formats/containers.h"

#define MAX_NOTES 100

/* Enough to get past a launcher and its options. */
#define MAX_WORDS 16

static bool calls_mpi(const library *program)
{
    static const char *const starts[] = {"MPI_Init",      "MPI_Init_thread",
                                         "mpi_init_",     "mpi_init_thread_",
                                         "mpi_init_f08_", "mpi_init_thread_f08_"};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        if (library_needs(program, starts[i]))
            return true;
    }
    return false;
}

/* Returns GAP_COUNT if there is nothing to say of the file. */
static enum gap examine(const char *path, bool is_command)
{
    g_autoptr(library) program = library_open(path, &(struct error){""});
    /* Shared libraries are often executable files, and the loader can even be the command. */
    if (!program || library_tag(program, DT_SONAME))
        return GAP_COUNT;
    if (has_mpi_linked_in(program))
        return library_contains(program, "__wrap_PMPI_Init") ? GAP_NEVER_SEEN : GAP_STATIC_MPI;
    if (is_command && !library_uses_loader(program))
        return GAP_STATIC_PROGRAM;
    return calls_mpi(program) ? GAP_NEVER_SEEN : GAP_COUNT;
}

static void write_unseen_programs(const struct collection *collection, struct part_writer *writer)
{
    /* A record, or a note of why there is none, says more than we can. But one that has no rank may
     * be OpenMP's, in a program whose MPI is static. */
    struct error err;
    g_autoptr(GPtrArray) records = folder_list(collection->spool, RECORD_PREFIX "*", &err);
    g_autoptr(GPtrArray) gaps = folder_list(collection->spool, GAP_PREFIX "*", &err);
    if (!records || g_hash_table_size(collection->ranks_by_pid) > 0 || !gaps || gaps->len > 0)
        return;
    bool is_explained = false;
    const char *word = collection->request->words;
    for (int i = 0; i < MAX_WORDS && *word; i++, word += strlen(word) + 1) {
        g_autofree char *path = *word == '-' ? NULL : step_find_program(collection->request, word);
        enum gap gap = path ? examine(path, i == 0) : GAP_COUNT;
        if (gap == GAP_COUNT || (records->len > 0 && gap != GAP_STATIC_MPI))
            continue;
        part_write_gap(writer, gap, step_name_of_program(collection->request, path));
        is_explained = true;
    }
    if (!is_explained)
        write_static_mpi_of_busiest(collection, writer);
}

/* The plugin cannot know whether the site has a hook for the step's container. */
static void write_gap_of_tasks(const struct collection *collection, struct part_writer *writer)
{
    const struct part_gap *gap = &collection->request->gap;
    g_autofree char *note = g_build_filename(collection->spool, HOOK_RAN_NOTE, NULL);
    bool is_of_container = gap->gap == GAP_CONTAINER_HOOK || gap->gap == GAP_CONTAINERS_OFF;
    if (!gap->detail[0] || gap->gap >= GAP_COUNT ||
        (is_of_container && g_file_test(note, G_FILE_TEST_EXISTS)))
        return;
    if (is_of_container)
        part_write_gap(writer, GAP_CONTAINER, gap->detail);
    part_write_gap(writer, gap->gap, gap->detail);
}

static void write_notes(const struct collection *collection, struct part_writer *writer)
{
    struct error err;
    const struct part_gap *of_tasks = &collection->request->gap;
    write_gap_of_tasks(collection, writer);
    g_autoptr(GPtrArray) names = folder_list(collection->spool, GAP_PREFIX "[0-9]*-*", &err);
    if (!names) {
        if (!of_tasks->detail[0])
            part_write_gap(writer, GAP_SPOOL_GONE, "");
        return;
    }
    for (guint i = 0; i < names->len && i < MAX_NOTES; i++) {
        char *end = NULL;
        unsigned long gap = strtoul((char *)names->pdata[i] + strlen(GAP_PREFIX), &end, 10);
        if (gap < GAP_COUNT && *end == '-')
            part_write_gap(writer, gap, end + 1);
    }
}

void collect_gaps(const struct collection *collection, struct part_writer *writer)
{
    write_notes(collection, writer);
    if (collection->request->tasks.count > 0 && !collection->meters)
        part_write_gap(writer, GAP_NO_METERS, "");
    write_unseen_programs(collection, writer);
}
