/* Debian's static hwloc needs libudev, of which there is no archive. It does without a context. */
#include <stddef.h>

void *udev_new(void)
{
    return NULL;
}

#define LIKEWISE __attribute__((alias("udev_new")))

void *udev_unref(void) LIKEWISE;
void *udev_device_new_from_subsystem_sysname(void) LIKEWISE;
void *udev_device_get_property_value(void) LIKEWISE;
void *udev_device_unref(void) LIKEWISE;
