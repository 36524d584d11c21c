#include "collectors/static_mpi.h"

#include <stdlib.h>

#include "collectors/programs/collect.h"
#include "common/common.h"

/* In a short run, a launcher and its proxy may have used more CPU time than the ranks. */
#define PROGRAMS_EXAMINED 3

/* The keys of an error message of MPICH's and of Open MPI's. They are in halves, or jobprof's own
 * programs would seem to have an MPI. */
static const char *const signs[][2] = {{"**init", "twice"},
                                       {"mpi_init:startup", ":internal-failure"}};

bool has_mpi_linked_in(const library *program)
{
    if (library_contains(program, "PMPI_Init") || library_contains(program, "PMPI_Init_thread"))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(signs) && library_is_stripped(program); i++) {
        g_autofree char *sign = g_strconcat(signs[i][0], signs[i][1], NULL);
        if (library_has_text(program, sign))
            return true;
    }
    return false;
}

static int compare_cpu_times(const void *one, const void *other)
{
    return COMPARE(((const struct part_program *)other)->cpu_ns,
                   ((const struct part_program *)one)->cpu_ns);
}

static bool is_static_mpi(const struct request *request, const char *folder, const char *name)
{
    g_autofree char *word = g_strconcat(folder, name, NULL);
    g_autofree char *path = step_find_program(request, word);
    g_autoptr(library) program = path ? library_open(path, &(struct error){""}) : NULL;
    return program && has_mpi_linked_in(program);
}

void write_static_mpi_of_busiest(const struct collection *collection, struct part_writer *writer)
{
    size_t count = 0;
    g_autofree struct part_program *programs = programs_read(collection->spool, &count);
    qsort(programs, count, sizeof *programs, compare_cpu_times);
    for (size_t i = 0; i < MIN(count, PROGRAMS_EXAMINED); i++) {
        g_autofree char *name = g_strndup(programs[i].name, sizeof programs[i].name);
        if (is_static_mpi(collection->request, "./", name) ||
            is_static_mpi(collection->request, "", name)) {
            part_write_gap(writer, GAP_STATIC_MPI, name);
            return;
        }
    }
}
