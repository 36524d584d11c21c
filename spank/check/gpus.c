/* Whether each of the node's GPUs can be read. */
#include <math.h>

#include "collectors/gpus/gpus.h"
#include "formats/clock.h"
#include "spank/check/check.h"

/* Long enough for an energy counter to move. */
#define WAIT_US 250000

static void report_gpu(const struct part_gpu *gpu)
{
    g_autoptr(GString) missing = g_string_new(NULL);
    if (isnan(gpu->busy))
        g_string_append(missing, ", no use");
    if (isnan(gpu->peak_memory_bytes))
        g_string_append(missing, ", no memory");
    if (isnan(gpu->energy_j))
        g_string_append(missing, ", no energy");
    if (gpu->why[0])
        result(WARNING,
               "See that nvidia-smi or rocm-smi works here. GPUs that are split cannot be read.",
               "GPU %u cannot be read: %s.", gpu->index, gpu->why);
    else if (missing->len)
        result(OK, NULL, "GPU %u (%s) gives %s.", gpu->index, gpu->model,
               missing->str + strlen(", "));
    else
        result(OK, NULL, "GPU %u (%s) gives use, memory and energy.", gpu->index, gpu->model);
}

void check_gpus(struct findings *found)
{
    struct gpus *gpus = gpus_open(found->config.system_root, "all", clock_ns(CLOCK_MONOTONIC));
    if (!gpus) {
        result(OK, NULL, "The node has no GPU under NVIDIA's driver or amdgpu.");
        return;
    }
    g_usleep(WAIT_US);
    gpus_look(gpus, clock_ns(CLOCK_MONOTONIC));
    struct part_gpu figures[MAX_GPUS];
    size_t count = gpus_read(gpus, figures);
    for (size_t i = 0; i < count; i++)
        report_gpu(&figures[i]);
    gpus_close(gpus);
}
