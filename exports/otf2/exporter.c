#include "exports/export.h"
#include "exports/otf2/archive.h"

static int check(const struct export_source *source, struct error *err)
{
    (void)source;
    return otf2_check_build(err);
}

static int write_folder(const char *folder, const void *data, struct error *err)
{
    const struct export_source *source = data;
    return otf2_write_archive(folder, source->playback, err);
}

static char *opened_with(const char *path, const struct playback *playback)
{
    (void)playback;
    return g_strdup_printf("open %s/" ARCHIVE_NAME
                           ".otf2 in Vampir, or list it with `otf2-print %s/" ARCHIVE_NAME ".otf2`",
                           path, path);
}

const struct exporter otf2_exporter = {
    .name = "otf2",
    .description = "a folder: a trace as an OTF2 archive, for Vampir",
    .needed_mode = "trace",
    .plays_trace = true,
    .check = check,
    .write_folder = write_folder,
    .opened_with = opened_with,
};
