#include "reports/diff/figures.h"

static json_t *cpus(const struct side *side)
{
    double hours = figure_at(side->run, "allocated_cpu_hours");
    return figure(round(hours * 3600 / figure_at(side->run, "elapsed_s")));
}

/* For each process, since the sum follows the ranks. A launcher's threads blur it. */
static json_t *threads(const struct side *side)
{
    return figure(round(figure_at(side->run, "resources.threads") /
                        figure_at(side->run, "resources.processes")));
}

static json_t *gpus(const struct side *side)
{
    const json_t *list = json_object_get(side->run, "gpus");
    return json_is_array(list) ? json_integer((json_int_t)json_array_size(list)) : json_null();
}

static json_t *cluster(const struct side *side)
{
    return json_incref(member_at(side->summary, "job.cluster"));
}

static json_t *partition(const struct side *side)
{
    return json_incref(member_at(side->summary, "job.partition"));
}

static const struct setting {
    const char *what;
    const char *path; /* from the run, unless there is a function */
    json_t *(*value)(const struct side *side);
} settings[] = {
    {"app", "app", NULL},
    {"arguments", "arguments", NULL},
    {"ranks", "ranks", NULL},
    {"nodes", "nodes", NULL},
    {"cpus", NULL, cpus},
    {"threads_per_process", NULL, threads},
    {"gpus", NULL, gpus},
    {"mpi_library", "mpi.library", NULL},
    {"blas_libraries", "libraries.blas", NULL},
    {"modes", "modes", NULL},
    {"cluster", NULL, cluster},
    {"partition", NULL, partition},
};

static json_t *value_of(const struct setting *setting, const struct side *side)
{
    return setting->value ? setting->value(side) : json_incref(member_at(side->run, setting->path));
}

json_t *diff_setup(const struct side sides[2])
{
    json_t *differences = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autoptr(json_t) a = value_of(&settings[i], &sides[A]);
        g_autoptr(json_t) b = value_of(&settings[i], &sides[B]);
        if (a && b && !json_is_null(a) && !json_is_null(b) && !json_equal(a, b))
            json_array_append_new(differences, json_pack("{s:s, s:O, s:O}", "what",
                                                         settings[i].what, "a", a, "b", b));
    }
    return differences;
}
