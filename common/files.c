#include "common/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_TEMPLATE ".jobprof-draft-XXXXXX"

static int fill(int descriptor, const char *path, file_writer *write, const void *data,
                struct error *err)
{
    FILE *stream = fdopen(descriptor, "w");
    if (!stream) {
        close(descriptor);
        return fail(err, "cannot write %s: %m", path);
    }
    int result = write(stream, data, err);
    if (result == 0 && (fflush(stream) != 0 || ferror(stream) || fsync(descriptor) != 0))
        result = fail(err, "cannot write %s: %m", path);
    if (fclose(stream) != 0 && result == 0)
        result = fail(err, "cannot write %s: %m", path);
    return result;
}

int file_publish(const char *path, file_writer *write, const void *data, struct error *err)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *draft = g_build_filename(folder, DRAFT_TEMPLATE, NULL);
    int descriptor = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return fail(err, "cannot write %s: %m", path);
    int result = fill(descriptor, path, write, data, err);
    if (result == 0 && rename(draft, path) != 0)
        result = fail(err, "cannot write %s: %m", path);
    if (result < 0)
        unlink(draft);
    return result;
}

int file_publish_once(const char *path, file_writer *write, const void *data, struct error *err)
{
    return access(path, F_OK) == 0 ? 0 : file_publish(path, write, data, err);
}

static int write_text(FILE *stream, const void *text, struct error *err)
{
    (void)err;
    fputs(text, stream);
    return 0;
}

int file_publish_text(const char *path, const char *text, struct error *err)
{
    return file_publish(path, write_text, text, err);
}

int file_write_bytes(FILE *stream, const void *bytes, struct error *err)
{
    (void)err;
    gsize size = 0;
    const void *data = g_bytes_get_data((GBytes *)bytes, &size);
    if (size)
        fwrite(data, 1, size, stream);
    return 0;
}

bool same_file(const char *one, const char *other)
{
    struct stat first;
    struct stat second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

FILE *file_open_regular(const char *path, struct error *err)
{
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    FILE *stream = NULL;
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && !S_ISREG(status.st_mode))
        fail(err, "cannot read %s: it is not a regular file", path);
    else if (descriptor < 0 || !(stream = fdopen(descriptor, "r")))
        fail(err, "cannot read %s: %m", path);
    if (!stream && descriptor >= 0)
        close(descriptor);
    return stream;
}

int file_open_nameless(void)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), DRAFT_TEMPLATE, NULL);
    int descriptor = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

int file_copy(FILE *stream, const void *path, struct error *err)
{
    g_autoptr(FILE) source = file_open_regular(path, err);
    if (!source)
        return -1;
    char buffer[BUFSIZ];
    for (size_t length; (length = fread(buffer, 1, sizeof buffer, source)) > 0;)
        fwrite(buffer, 1, length, stream);
    return ferror(source) ? fail(err, "cannot read %s: %m", (const char *)path) : 0;
}

static int compare_names(const void *first, const void *second)
{
    return strverscmp(*(char *const *)first, *(char *const *)second);
}

GPtrArray *folder_list(const char *path, const char *glob, struct error *err)
{
    DIR *folder = opendir(path);
    if (!folder) {
        fail(err, "cannot read %s: %m", path);
        return NULL;
    }
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (fnmatch(glob, entry->d_name, FNM_PERIOD) == 0)
            g_ptr_array_add(names, g_strdup(entry->d_name));
    }
    closedir(folder);
    g_ptr_array_sort(names, compare_names);
    return names;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    if (place->level > 0)
        remove(path);
    return 0;
}

static int open_up(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)place;
    if ((kind == FTW_D || kind == FTW_DNR) && (status->st_mode & S_IRWXU) != S_IRWXU)
        chmod(path, S_IRWXU);
    return 0;
}

void folder_empty(const char *path)
{
    const int open_folders = 16;
    nftw(path, open_up, open_folders, FTW_PHYS | FTW_MOUNT);
    nftw(path, remove_entry, open_folders, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

int folder_publish(const char *path, folder_writer *write, const void *data, struct error *err)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *draft = g_build_filename(parent, DRAFT_TEMPLATE, NULL);
    if (g_mkdir_with_parents(parent, 0777) != 0 || !g_mkdtemp_full(draft, 0777))
        return fail(err, "cannot write %s: %m", path);
    int result = write(draft, data, err);
    if (result == 0 && rename(draft, path) != 0)
        result = fail(err, "cannot write %s: %m", path);
    if (result < 0) {
        folder_empty(draft);
        rmdir(draft);
    }
    return result;
}

void files_allow_many(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
