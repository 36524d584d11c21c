/* The watcher's sums of programs. The step's own CPU time says how much their last polls have
 * missed. */
#include "collectors/programs/collect.h"

#include "collectors/collect.h"
#include "common/files.h"

struct part_program *programs_read(const char *step_spool, size_t *count)
{
    g_autofree char *path = g_build_filename(step_spool, PROGRAMS_FILE, NULL);
    g_autoptr(FILE) file = file_open_regular(path, &(struct error){""});
    struct part_program *programs = g_new(struct part_program, MAX_PROGRAMS);
    *count = file ? fread(programs, sizeof *programs, MAX_PROGRAMS, file) : 0;
    return programs;
}

void collect_programs(const struct collection *collection, struct part_writer *writer)
{
    size_t count = 0;
    struct part_program *programs = programs_read(collection->spool, &count);
    struct part_program all = {0};
    for (size_t i = 0; i < count; i++)
        part_program_add(&all, &programs[i]);
    uint64_t step_ns = all.unseen_cpu_ns ? step_totals(collection).cpu_ns : NOT_MEASURED;
    double missed = step_ns == NOT_MEASURED
                        ? 0
                        : (double)excess(step_ns, all.cpu_ns) / (double)all.unseen_cpu_ns;
    for (size_t i = 0; i < count; i++) {
        struct part_program *program = &programs[i];
        uint64_t more_ns = (uint64_t)(MIN(missed, 1) * (double)program->unseen_cpu_ns);
        program->cpu_ns += more_ns;
        program->most_cpu_ns += more_ns / MAX(program->count, 1);
        part_write(writer, PART_PROGRAM, program, sizeof *program);
    }
    g_free(programs);
}
