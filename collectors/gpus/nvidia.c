/* NVIDIA's GPUs, through the NVML library that comes with their driver. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/gpus/vendor.h"
#include "collectors/readings/sysfs.h"

#define LIBRARY "libnvidia-ml.so.1"

struct utilization {
    unsigned gpu_percent;
    unsigned memory_percent;
};

struct memory {
    unsigned long long total_bytes;
    unsigned long long free_bytes;
    unsigned long long used_bytes;
};

/* The functions return 0 for success. */
struct nvml {
    void *library;
    int (*init)(void);
    int (*shutdown)(void);
    const char *(*explain)(int status);
    int (*count)(unsigned *count);
    int (*device)(unsigned index, void **device);
    int (*name)(void *device, char *name, unsigned size);
    int (*utilization)(void *device, struct utilization *utilization);
    int (*memory)(void *device, struct memory *memory);
    int (*power)(void *device, unsigned *milliwatts);
    int (*energy)(void *device, unsigned long long *millijoules);
    int (*mig_mode)(void *device, unsigned *current, unsigned *pending);
};

static const struct symbol {
    const char *name;
    size_t offset;
    bool is_optional; /* old drivers lack it */
} symbols[] = {
    {"nvmlInit_v2", offsetof(struct nvml, init), false},
    {"nvmlShutdown", offsetof(struct nvml, shutdown), false},
    {"nvmlErrorString", offsetof(struct nvml, explain), false},
    {"nvmlDeviceGetCount_v2", offsetof(struct nvml, count), false},
    {"nvmlDeviceGetHandleByIndex_v2", offsetof(struct nvml, device), false},
    {"nvmlDeviceGetName", offsetof(struct nvml, name), false},
    {"nvmlDeviceGetUtilizationRates", offsetof(struct nvml, utilization), false},
    {"nvmlDeviceGetMemoryInfo", offsetof(struct nvml, memory), false},
    {"nvmlDeviceGetPowerUsage", offsetof(struct nvml, power), false},
    {"nvmlDeviceGetTotalEnergyConsumption", offsetof(struct nvml, energy), true},
    {"nvmlDeviceGetMigMode", offsetof(struct nvml, mig_mode), true},
};

static bool has_driver(const char *root)
{
    return sysfs_has(root, "sys/module/nvidia");
}

/* It stays mapped after dlclose, since threads of its own may outlast its shutdown. */
static bool load(struct nvml *nvml, struct error *err)
{
    nvml->library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!nvml->library) {
        fail(err, "cannot load NVML: %s", dlerror());
        return false;
    }
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *address = dlsym(nvml->library, symbols[i].name);
        if (!address && !symbols[i].is_optional) {
            fail(err, LIBRARY " lacks %s", symbols[i].name);
            return false;
        }
        memcpy((char *)nvml + symbols[i].offset, &address, sizeof address);
    }
    return true;
}

static int start(const struct nvml *nvml, struct error *err)
{
    int status = nvml->init();
    return status ? fail(err, "cannot start NVML: %s", nvml->explain(status)) : 0;
}

static bool is_split(const struct nvml *nvml, unsigned index)
{
    void *device;
    unsigned current, pending;
    return nvml->mig_mode && nvml->device(index, &device) == 0 &&
           nvml->mig_mode(device, &current, &pending) == 0 && current;
}

/* Slurm numbers MIG instances among the whole GPUs, in an order that its releases disagree on. */
static int count_whole_gpus(const struct nvml *nvml, unsigned *count, struct error *err)
{
    int status = nvml->count(count);
    if (status)
        return fail(err, "NVML cannot count the GPUs: %s", nvml->explain(status));
    for (unsigned i = 0; i < *count; i++) {
        if (is_split(nvml, i))
            return fail(err, "the node uses MIG, so Slurm's indices do not name whole GPUs");
    }
    return 0;
}

static void unload(struct nvml *nvml)
{
    if (nvml->library)
        dlclose(nvml->library);
    free(nvml);
}

static void close_nvml(void *driver)
{
    struct nvml *nvml = driver;
    nvml->shutdown();
    unload(nvml);
}

static void *open_nvml(const char *root, unsigned *count, struct error *err)
{
    (void)root;
    struct nvml *nvml = calloc(1, sizeof *nvml);
    if (!nvml)
        fail(err, "cannot load NVML: %m");
    else if (!load(nvml, err) || start(nvml, err) < 0)
        unload(nvml);
    else if (count_whole_gpus(nvml, count, err) < 0)
        close_nvml(nvml);
    else
        return nvml;
    return NULL;
}

static int identify(void *driver, unsigned index, char *model, size_t size, struct error *err)
{
    const struct nvml *nvml = driver;
    void *device;
    int status = nvml->device(index, &device);
    if (status)
        return fail(err, "NVML cannot reach it: %s", nvml->explain(status));
    if (nvml->name(device, model, (unsigned)size) != 0)
        model[0] = '\0';
    return 0;
}

static void look(void *driver, unsigned index, bool needs_power, struct gpu_reading *reading)
{
    const struct nvml *nvml = driver;
    void *device;
    if (nvml->device(index, &device) != 0)
        return;
    struct utilization utilization;
    if (nvml->utilization(device, &utilization) == 0)
        reading->busy_percent = utilization.gpu_percent;
    struct memory memory;
    if (nvml->memory(device, &memory) == 0) {
        reading->used_bytes = memory.used_bytes;
        reading->memory_bytes = memory.total_bytes;
    }
    unsigned long long millijoules;
    if (nvml->energy && nvml->energy(device, &millijoules) == 0)
        reading->energy_uj = millijoules * 1000;
    unsigned milliwatts;
    if (needs_power && nvml->power(device, &milliwatts) == 0)
        reading->power_uw = (uint64_t)milliwatts * 1000;
}

const struct gpu_vendor nvidia_vendor = {has_driver, open_nvml, identify, look, close_nvml};
