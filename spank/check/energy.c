/* Which of the node's energy can be measured. */
#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "collectors/energy/meter.h"
#include "formats/clock.h"
#include "spank/check/check.h"

/* Cray's counter, the slowest, moves ten times a second. */
#define WAIT_US 250000

static void report_figures(const struct part_energy *energy)
{
    g_autoptr(GString) names = g_string_new(NULL);
    if (!isnan(energy->package_j))
        g_string_append(names, ", packages");
    if (!isnan(energy->dram_j))
        g_string_append(names, ", DRAM");
    if (!isnan(energy->node_j))
        g_string_append(names, ", the whole node");
    if (names->len)
        result(OK, NULL, "Energy from %s: %s.", energy->sources, names->str + strlen(", "));
    else
        result(WARNING, "Unless this is a virtual machine, turn RAPL on in the firmware.",
               "The counters of %s do not move, so jobs get no energy.", energy->sources);
}

static void report_meter(struct energy_meter *meter)
{
    struct part_energy energy;
    g_usleep(WAIT_US);
    energy_meter_poll(meter, clock_ns(CLOCK_MONOTONIC));
    energy_meter_read(meter, &energy);
    report_figures(&energy);
}

void check_energy(struct findings *found)
{
    if (geteuid() != 0) {
        result(UNKNOWN, "Run the check as root.", "It needs root to read the energy counters.");
        return;
    }
    struct error err;
    struct energy_meter *meter =
        energy_meter_open(found->config.system_root, clock_ns(CLOCK_MONOTONIC), &err);
    if (meter)
        report_meter(meter);
    else
        result(WARNING,
               errno == ENOENT
                   ? "Load intel_rapl_msr (for AMD's CPUs too), rapl or acpi_power_meter. Most "
                     "virtual machines have none of them."
                   : "See the kernel's log, and whether a container or a security module hides it.",
               "Jobs get no energy: %s.", err.text);
    energy_meter_close(meter);
}
