/* What the meter and its sources have in common. */
#ifndef JOBPROF_COLLECTORS_ENERGY_SOURCE_H
#define JOBPROF_COLLECTORS_ENERGY_SOURCE_H

#include "collectors/readings/sysfs.h"
#include "collectors/readings/tally.h"

enum energy_domain {
    DOMAIN_PACKAGE,
    DOMAIN_DRAM,
    DOMAIN_NODE
};

/* One of the counters that add up to a domain. */
struct energy_channel {
    enum energy_domain domain;
    int file;
    struct tally tally;
};

struct energy_meter;

/* Takes over the file. Give one that failed to open too, with its errno still set: the rest of
 * its domain must not pass for all of it. */
void energy_meter_add(struct energy_meter *meter, struct energy_channel channel);

struct energy_source {
    const char *name;
    void (*open)(struct energy_meter *meter, const char *root);
    uint64_t (*read)(int file); /* or NOT_MEASURED */
};

extern const struct energy_source powercap_source;
extern const struct energy_source perf_power_source;
extern const struct energy_source cray_source;
extern const struct energy_source hwmon_source;

#endif
