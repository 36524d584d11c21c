/* The platform's ACPI power meter, in microjoules or microwatts. */
#include "collectors/energy/source.h"

#define METER_NAME "power_meter"

/* The driver may keep its files in the device's folder, and not in hwmon's own. */
static const struct sensor {
    const char *file;
    bool is_power;
} sensors[] = {
    {"energy1_input", false},
    {"power1_average", true},
    {"device/power1_average", true},
};

static void open_sensor(struct energy_meter *meter, const char *chip)
{
    for (size_t i = 0; i < sizeof sensors / sizeof *sensors; i++) {
        if (!sysfs_has(chip, sensors[i].file))
            continue;
        struct tally tally = {.scale = 1e-6, .is_level = sensors[i].is_power};
        int file = sysfs_open(chip, sensors[i].file);
        energy_meter_add(meter, (struct energy_channel){DOMAIN_NODE, file, tally});
        return;
    }
}

/* Of several meters, each measures some part, and the parts may overlap. */
static void open_only_meter(struct energy_meter *meter, const char *root)
{
    glob_t chips = sysfs_find(root, "sys/class/hwmon/hwmon*");
    const char *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < chips.gl_pathc; i++) {
        const char *chip = chips.gl_pathv[i];
        if (sysfs_says(chip, "name", METER_NAME) || sysfs_says(chip, "device/name", METER_NAME)) {
            found = chip;
            count++;
        }
    }
    if (count == 1)
        open_sensor(meter, found);
    globfree(&chips);
}

const struct energy_source hwmon_source = {"hwmon", open_only_meter, sysfs_reread};
