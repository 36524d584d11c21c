/* libFuzzer's way into the targets. It leaves alone the arguments that start with "--":
 *
 *     --target=NAME   fuzz that one, in the current folder
 *     --list          print the targets' names
 *     --pack=FOLDER   write its files to stdout as a bundle
 *     --unpack=FILE   write a bundle's files to the current folder */
#include <stdlib.h>

#include "common/files.h"
#include "tests/fuzz/bundle.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/target.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
int LLVMFuzzerInitialize(const int *argc, char ***argv);
size_t LLVMFuzzerCustomMutator(uint8_t *stored, size_t size, size_t room, unsigned seed);
int LLVMFuzzerTestOneInput(const uint8_t *stored, size_t size);

static const struct fuzz_target *target = fuzz_targets;

static void list(const char *unused G_GNUC_UNUSED)
{
    for (; target->name; target++)
        puts(target->name);
    exit(EXIT_SUCCESS);
}

static void pack(const char *folder)
{
    GPtrArray *bundle = bundle_from_folder(folder);
    file_write_bytes(stdout, bundle_encode(bundle), NULL);
    _Exit(fflush(stdout) == 0 && bundle->len ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void unpack(const char *path)
{
    gsize size = 0;
    char *stored = fuzz_read(path, &size);
    GPtrArray *bundle = bundle_decode(stored, size);
    bundle_unpack(bundle);
    _Exit(bundle->len ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void choose(const char *name)
{
    while (target->name && strcmp(target->name, name) != 0)
        target++;
    if (!target->name)
        g_error("there is no target \"%s\"; see --list", name);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    static const struct {
        const char *start;
        void (*take)(const char *rest);
    } options[] = {
        {"--target=", choose}, {"--list", list}, {"--pack=", pack}, {"--unpack=", unpack}};
    for (int i = 1; i < *argc; i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(options); j++) {
            if (g_str_has_prefix((*argv)[i], options[j].start))
                options[j].take((*argv)[i] + strlen(options[j].start));
        }
    }
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *stored, size_t size, size_t room, unsigned seed)
{
    g_autoptr(GPtrArray) bundle = bundle_decode(stored, size);
    bundle_mutate(bundle, seed, LLVMFuzzerMutate);
    g_autoptr(GBytes) changed = bundle_encode(bundle);
    if (g_bytes_get_size(changed) > room)
        return size;
    memcpy(stored, g_bytes_get_data(changed, NULL), g_bytes_get_size(changed));
    return g_bytes_get_size(changed);
}

int LLVMFuzzerTestOneInput(const uint8_t *stored, size_t size)
{
    g_autoptr(GPtrArray) bundle = bundle_decode(stored, size);
    fuzz_run(target, bundle);
    return 0;
}
