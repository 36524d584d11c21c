/* What each maker's GPUs are asked. */
#ifndef JOBPROF_COLLECTORS_GPUS_VENDOR_H
#define JOBPROF_COLLECTORS_GPUS_VENDOR_H

#include <stdbool.h>

#include "common/error.h"
#include "formats/part.h"

/* Each is NOT_MEASURED unless the vendor sets it. */
struct gpu_reading {
    uint64_t busy_percent;
    uint64_t used_bytes;
    uint64_t memory_bytes;
    uint64_t energy_uj;
    uint64_t power_uw;
};

/* A GPU's index is its place in the order of PCI addresses, which is how Slurm numbers those that
 * it detects. The number of its device file may differ. */
struct gpu_vendor {
    bool (*is_present)(const char *root); /* quick, and loads nothing */
    /* Returns NULL if no GPU can be read, or if their indices may not be Slurm's. */
    void *(*open)(const char *root, unsigned *count, struct error *err);
    int (*identify)(void *driver, unsigned index, char *model, size_t size, struct error *err);
    void (*look)(void *driver, unsigned index, bool needs_power, struct gpu_reading *reading);
    void (*close)(void *driver);
};

extern const struct gpu_vendor nvidia_vendor;
extern const struct gpu_vendor amd_vendor;

#endif
