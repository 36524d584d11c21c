#include "collectors/gpus/gpus.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/gpus/vendor.h"
#include "collectors/readings/sysfs.h"
#include "collectors/readings/tally.h"
#include "formats/clock.h"

/* Beside NVIDIA's cards, one of AMD's is likely the display's, so the first that is there wins. */
static const struct gpu_vendor *const vendors[] = {&nvidia_vendor, &amd_vendor};

struct gpu {
    struct part_gpu figures;
    struct tally busy_seconds;
    struct tally energy;
};

struct gpus {
    const struct gpu_vendor *vendor;
    void *driver;
    uint64_t first_ns;
    uint64_t last_ns;
    size_t count;
    struct gpu each[MAX_GPUS];
};

static const struct gpu_vendor *find_vendor(const char *root)
{
    for (size_t i = 0; i < sizeof vendors / sizeof *vendors; i++) {
        if (vendors[i]->is_present(root))
            return vendors[i];
    }
    return NULL;
}

static struct gpu *add_gpu(struct gpus *gpus, unsigned index)
{
    for (size_t i = 0; i < gpus->count; i++) {
        if (gpus->each[i].figures.index == index)
            return NULL;
    }
    gpus->each[gpus->count] = (struct gpu){
        .figures = {.index = index, .peak_memory_bytes = NAN, .memory_bytes = NAN},
        .busy_seconds = {.scale = 0.01, .is_level = true},
        .energy = {.scale = 1e-6},
    };
    return &gpus->each[gpus->count++];
}

/* Without a driver, err already says why. */
static int identify(const struct gpus *gpus, struct part_gpu *figures, unsigned installed,
                    struct error *err)
{
    if (!gpus->driver)
        return -1;
    if (figures->index >= installed)
        return fail(err, "the driver has no GPU %u, only %u in all", figures->index, installed);
    return gpus->vendor->identify(gpus->driver, figures->index, figures->model,
                                  sizeof figures->model, err);
}

/* With "all", one GPU stands for those of a driver that cannot count them. */
static void add_gpus(struct gpus *gpus, const char *root, const char *indices)
{
    struct error err = {"the node has neither NVIDIA's driver nor amdgpu"};
    unsigned installed = 0;
    if (gpus->vendor)
        gpus->driver = gpus->vendor->open(root, &installed, &err);
    char all[32];
    snprintf(all, sizeof all, "0-%u", installed ? installed - 1 : 0);
    unsigned wanted[MAX_GPUS];
    size_t count = number_list_parse(strcmp(indices, "all") == 0 ? all : indices, wanted, MAX_GPUS);
    for (size_t i = 0; i < count; i++) {
        struct gpu *gpu = add_gpu(gpus, wanted[i]);
        if (gpu && identify(gpus, &gpu->figures, installed, &err) < 0)
            snprintf(gpu->figures.why, METER_TEXT_SIZE, "%.*s", METER_TEXT_SIZE - 1, err.text);
    }
}

struct gpus *gpus_open(const char *root, const char *indices, uint64_t now_ns)
{
    const struct gpu_vendor *vendor = find_vendor(root);
    unsigned first;
    bool has_any =
        strcmp(indices, "all") == 0 ? vendor != NULL : number_list_parse(indices, &first, 1) > 0;
    struct gpus *gpus = has_any ? calloc(1, sizeof *gpus) : NULL;
    if (!gpus)
        return NULL;
    gpus->vendor = vendor;
    gpus->first_ns = now_ns;
    add_gpus(gpus, root, indices);
    gpus_look(gpus, now_ns);
    return gpus;
}

static void keep_largest(double *largest, uint64_t reading)
{
    if (reading != NOT_MEASURED && (isnan(*largest) || (double)reading > *largest))
        *largest = (double)reading;
}

static void add_reading(struct gpu *gpu, const struct gpu_reading *reading, uint64_t now_ns)
{
    if (!gpu->energy.has_begun)
        gpu->energy.is_level = reading->energy_uj == NOT_MEASURED;
    tally_add(&gpu->energy, gpu->energy.is_level ? reading->power_uw : reading->energy_uj, now_ns);
    tally_add(&gpu->busy_seconds, reading->busy_percent, now_ns);
    keep_largest(&gpu->figures.peak_memory_bytes, reading->used_bytes);
    keep_largest(&gpu->figures.memory_bytes, reading->memory_bytes);
}

void gpus_look(struct gpus *gpus, uint64_t now_ns)
{
    for (struct gpu *gpu = gpus->each; gpu < gpus->each + gpus->count; gpu++) {
        if (gpu->figures.why[0])
            continue;
        struct gpu_reading reading = {NOT_MEASURED, NOT_MEASURED, NOT_MEASURED, NOT_MEASURED,
                                      NOT_MEASURED};
        bool needs_power = !gpu->energy.has_begun || gpu->energy.is_level;
        gpus->vendor->look(gpus->driver, gpu->figures.index, needs_power, &reading);
        add_reading(gpu, &reading, now_ns);
    }
    gpus->last_ns = now_ns;
}

size_t gpus_read(const struct gpus *gpus, struct part_gpu figures[MAX_GPUS])
{
    double seconds = (double)(gpus->last_ns - gpus->first_ns) / NS_PER_SECOND;
    for (size_t i = 0; i < gpus->count; i++) {
        const struct gpu *gpu = &gpus->each[i];
        figures[i] = gpu->figures;
        figures[i].busy = seconds > 0 ? tally_total(&gpu->busy_seconds) / seconds : NAN;
        figures[i].energy_j = tally_joules(&gpu->energy);
    }
    return gpus->count;
}

double gpus_busy_seconds(const struct gpus *gpus, unsigned *count)
{
    double sum = 0;
    *count = 0;
    for (size_t i = 0; i < gpus->count; i++) {
        double seconds = tally_total(&gpus->each[i].busy_seconds);
        sum += isnan(seconds) ? 0 : seconds;
        *count += isnan(seconds) ? 0 : 1;
    }
    return sum;
}

void gpus_close(struct gpus *gpus)
{
    if (gpus && gpus->driver)
        gpus->vendor->close(gpus->driver);
    free(gpus);
}
