/* RAPL through powercap, on Intel's and AMD's CPUs alike. */
#include "collectors/energy/source.h"

static void add_zone(struct energy_meter *meter, const char *zone, enum energy_domain domain)
{
    uint64_t range_uj = sysfs_number(zone, "max_energy_range_uj");
    struct tally tally = {.scale = 1e-6, .range = range_uj == NOT_MEASURED ? 0 : range_uj};
    energy_meter_add(meter, (struct energy_channel){domain, sysfs_open(zone, "energy_uj"), tally});
}

/* The class lists every zone once, nested or not. core and uncore lie within a package, psys
 * around it, and intel-rapl-mmio is the same package again. */
static void open_zones(struct energy_meter *meter, const char *root)
{
    glob_t zones = sysfs_find(root, "sys/class/powercap/intel-rapl:*");
    for (size_t i = 0; i < zones.gl_pathc; i++) {
        if (sysfs_says(zones.gl_pathv[i], "name", "package-*"))
            add_zone(meter, zones.gl_pathv[i], DOMAIN_PACKAGE);
        else if (sysfs_says(zones.gl_pathv[i], "name", "dram"))
            add_zone(meter, zones.gl_pathv[i], DOMAIN_DRAM);
    }
    globfree(&zones);
}

const struct energy_source powercap_source = {"powercap", open_zones, sysfs_reread};
