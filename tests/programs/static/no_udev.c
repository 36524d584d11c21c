/* Debian's static hwloc needs libudev, of which there is no archive. It does without a context. */
#include <stddef.h>

#define NOTHING_FROM(name)                                                                         \
    void *name(void)                                                                               \
    {                                                                                              \
        return NULL;                                                                               \
    }

NOTHING_FROM(udev_new)
NOTHING_FROM(udev_unref)
NOTHING_FROM(udev_device_new_from_subsystem_sysname)
NOTHING_FROM(udev_device_get_property_value)
NOTHING_FROM(udev_device_unref)
