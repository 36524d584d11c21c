/* One input of a fuzz target: some named files. Stored, it is a GVariant in a zstd frame. */
#ifndef JOBPROF_TESTS_FUZZ_BUNDLE_H
#define JOBPROF_TESTS_FUZZ_BUNDLE_H

#include <glib.h>
#include <stdbool.h>

struct bundled_file {
    char *name;
    bool is_compressed; /* on disk; its bytes here are not, so that changes get past the checksum */
    GByteArray *bytes;
};

/* These give an array of struct bundled_file, which is empty for anything else than a bundle. */
GPtrArray *bundle_decode(const void *stored, size_t size);
GPtrArray *bundle_from_folder(const char *folder);

GBytes *bundle_encode(const GPtrArray *bundle);

/* Writes the files into the current folder. */
void bundle_unpack(const GPtrArray *bundle);

#endif
