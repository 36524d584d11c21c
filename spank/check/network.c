/* The ports whose bytes are counted. */
#include "collectors/network/ports.h"
#include "spank/check/check.h"

void check_network(struct findings *found)
{
    struct port_reading ports[MAX_PORTS];
    size_t count = ports_read(found->config.system_root, ports);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", ports[i].name);
    if (count)
        result(OK, NULL, "Bytes are counted on %s%s.", names->str,
               count == MAX_PORTS ? ", and on no more" : "");
    else
        result(WARNING, "Bring a port up, or mount /sys.",
               "No port is up and has counters, so jobs get no network bytes.");
}
