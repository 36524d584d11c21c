/* AMD's GPUs, through amdgpu's files in sysfs. */
#include <stdio.h>
#include <stdlib.h>

#include "collectors/gpus/vendor.h"
#include "collectors/readings/sysfs.h"

/* The driver's folder names them by PCI address, and has none of the other DRM cards. */
#define CARDS "sys/bus/pci/drivers/amdgpu/*:*"

static bool has_cards(const char *root)
{
    return sysfs_has(root, CARDS);
}

static void close_cards(void *cards)
{
    globfree(cards);
    free(cards);
}

static bool is_any_split(const glob_t *cards)
{
    for (size_t i = 0; i < cards->gl_pathc; i++) {
        if (sysfs_says(cards->gl_pathv[i], "current_compute_partition", "[!S]PX"))
            return true;
    }
    return false;
}

static void *open_cards(const char *root, unsigned *count, struct error *err)
{
    glob_t *cards = malloc(sizeof *cards);
    if (!cards) {
        fail(err, "cannot list amdgpu's cards: %m");
        return NULL;
    }
    *cards = sysfs_find(root, CARDS);
    *count = (unsigned)cards->gl_pathc;
    if (!is_any_split(cards))
        return cards;
    fail(err, "the node's GPUs are partitioned, so Slurm's indices do not name whole GPUs");
    close_cards(cards);
    return NULL;
}

/* Only cards for servers know their product's name. */
static int identify(void *driver, unsigned index, char *model, size_t size, struct error *err)
{
    const char *card = ((glob_t *)driver)->gl_pathv[index];
    char device_id[16];
    if (!sysfs_line(device_id, sizeof device_id, card, "device"))
        return fail(err, "cannot read %s/device", card);
    if (!sysfs_line(model, size, card, "product_name"))
        snprintf(model, size, "AMD GPU %s", device_id);
    return 0;
}

static void read_sensors(const char *chip, bool needs_power, struct gpu_reading *reading)
{
    reading->energy_uj = sysfs_number(chip, "energy1_input");
    if (needs_power)
        reading->power_uw = sysfs_number(chip, "power1_average");
    if (needs_power && reading->power_uw == NOT_MEASURED)
        reading->power_uw = sysfs_number(chip, "power1_input");
}

static void look(void *driver, unsigned index, bool needs_power, struct gpu_reading *reading)
{
    const char *card = ((glob_t *)driver)->gl_pathv[index];
    reading->busy_percent = sysfs_number(card, "gpu_busy_percent");
    reading->used_bytes = sysfs_number(card, "mem_info_vram_used");
    reading->memory_bytes = sysfs_number(card, "mem_info_vram_total");
    glob_t chips = sysfs_find(card, "hwmon/hwmon*");
    if (chips.gl_pathc)
        read_sensors(chips.gl_pathv[0], needs_power, reading);
    globfree(&chips);
}

const struct gpu_vendor amd_vendor = {has_cards, open_cards, identify, look, close_cards};
