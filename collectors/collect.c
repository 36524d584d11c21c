#include "collectors/collect.h"

#include "collectors/failure/first.h"
#include "collectors/stops.h"
#include "collectors/symbols/images.h"

#define AS_ELEMENT(name) name,

static collector *const collectors[] = {COLLECTORS(AS_ELEMENT)};

int collect_part(FILE *stream, const void *data, struct error *err)
{
    struct collection collection = *(const struct collection *)data;
    g_autofree struct watch_file *watch = watch_read(collection.spool);
    g_autoptr(GHashTable) by_launch = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) by_pid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) stops = stops_read(collection.spool);
    g_autoptr(GArray) meters = meters_read(collection.spool);
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) failed_ranks = failed_ranks_create();
    images_set_spool(collection.spool);
    collection.ranks_by_pid = ranks;
    collection.failed_ranks = failed_ranks;
    collection.meters = meters;
    collection.watch = watch;
    collection.stops = stops;
    collection.run_keys_by_launch = by_launch;
    collection.run_keys_by_pid = by_pid;
    struct part_step step = step_without_arguments(collection.request);
    struct part_writer *writer = part_writer_open(stream, &step);
    for (size_t i = 0; i < sizeof collectors / sizeof *collectors; i++)
        collectors[i](&collection, writer);
    return part_writer_close(writer, err);
}
