/* The blade's own meter on Cray's and HPE's nodes. Its file starts with whole joules. */
#include "collectors/energy/source.h"

#define COUNTER "sys/cray/pm_counters/energy"

static void open_counter(struct energy_meter *meter, const char *root)
{
    struct tally tally = {.scale = 1};
    if (sysfs_has(root, COUNTER))
        energy_meter_add(meter,
                         (struct energy_channel){DOMAIN_NODE, sysfs_open(root, COUNTER), tally});
}

const struct energy_source cray_source = {"pm_counters", open_counter, sysfs_reread};
