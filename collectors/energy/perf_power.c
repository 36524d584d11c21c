/* RAPL through perf's power PMU, whose counts the kernel widens to 64 bits. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/energy/source.h"

#define PMU "sys/bus/event_source/devices/power/"
#define MAX_DIES 256

static const struct power_event {
    enum energy_domain domain;
    const char *code_file;
    const char *scale_file;
} events[] = {
    {DOMAIN_PACKAGE, PMU "events/energy-pkg", PMU "events/energy-pkg.scale"},
    {DOMAIN_DRAM, PMU "events/energy-ram", PMU "events/energy-ram.scale"},
};

/* The PMU's cpumask names one CPU of each package or die. */
static void open_event(struct energy_meter *meter, const char *root,
                       const struct power_event *event)
{
    char code[64], scale[64], mask[1024];
    struct perf_event_attr attributes = {.size = sizeof attributes};
    uint64_t type = sysfs_number(root, PMU "type");
    if (type > UINT32_MAX || !sysfs_line(code, sizeof code, root, event->code_file) ||
        sscanf(code, "event=%llx", &attributes.config) != 1 ||
        !sysfs_line(scale, sizeof scale, root, event->scale_file) ||
        !sysfs_line(mask, sizeof mask, root, PMU "cpumask"))
        return;
    attributes.type = (uint32_t)type;
    struct tally tally = {.scale = strtod(scale, NULL)};
    unsigned cpus[MAX_DIES];
    size_t count = number_list_parse(mask, cpus, MAX_DIES);
    for (size_t i = 0; i < count; i++) {
        long file =
            syscall(SYS_perf_event_open, &attributes, -1, cpus[i], -1, PERF_FLAG_FD_CLOEXEC);
        energy_meter_add(meter, (struct energy_channel){event->domain, (int)file, tally});
    }
}

static void open_events(struct energy_meter *meter, const char *root)
{
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        open_event(meter, root, &events[i]);
}

static uint64_t read_event(int file)
{
    uint64_t count;
    return read(file, &count, sizeof count) == sizeof count ? count : NOT_MEASURED;
}

const struct energy_source perf_power_source = {"perf", open_events, read_event};
