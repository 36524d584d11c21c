#include "common/install.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The length of the leading folders that two paths share. */
static size_t shared_folders(const char *first, const char *second)
{
    size_t shared = 0;
    for (size_t i = 0;; i++) {
        if (strchr("/", first[i]) && strchr("/", second[i]))
            shared = i;
        if (!first[i] || first[i] != second[i])
            return shared;
    }
}

void install_locate(const char *own_file, const char *own_folder, const char *wanted,
                    char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s", wanted);
    char *folder = realpath(own_file, NULL);
    if (!folder)
        return;
    size_t length = (size_t)(strrchr(folder, '/') - folder);
    size_t shared = shared_folders(own_folder, wanted);
    size_t own_part = strlen(own_folder + shared);
    if (length >= own_part &&
        memcmp(folder + length - own_part, own_folder + shared, own_part) == 0)
        snprintf(path, PATH_MAX, "%.*s%s", (int)(length - own_part), folder, wanted + shared);
    free(folder);
}

void install_locate_helper(const char *wanted, char path[PATH_MAX])
{
    install_locate("/proc/self/exe", PKGLIBEXECDIR, wanted, path);
    if (access(path, F_OK) != 0)
        install_locate("/proc/self/exe", BINDIR, wanted, path);
}
