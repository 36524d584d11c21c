#include "collectors/symbols/images.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/common.h"
#include "common/files.h"
#include "common/untraced.h"
#include "formats/containers.h"

#define MAX_MOUNTS 1024
#define MAX_CANDIDATES 8

/* The files of a SquashFS image are unpacked into memory: this much in all, and each in this time.
 */
#define MAX_UNPACKED_BYTES ((off_t)512 << 20)
#define UNPACKING_SECONDS 2

/* A SIF file begins with a header and a table of its objects. */
#define SIF_MAGIC "SIF_MAGIC"
#define SIF_MAGIC_AT 32
#define SIF_OBJECTS_AT 88
#define SIF_OBJECT_BYTES 585
#define SIF_OBJECT_START_AT 17
#define SQUASHFS_MAGIC "hsqs"

static char *spool;
static off_t unpacked_bytes;

void images_set_spool(const char *step_spool)
{
    g_free(spool);
    spool = g_strdup(step_spool);
}

const char *images_spool(void)
{
    return spool;
}

static char *read_note(const char *name)
{
    g_autofree char *path = g_build_filename(spool, name, NULL);
    return g_file_read_link(path, NULL);
}

static bool has_magic(int file, off_t offset, const char *magic)
{
    char found[sizeof SIF_MAGIC] = "";
    return pread(file, found, strlen(magic), offset) > 0 && g_str_equal(found, magic);
}

/* Where the file's first SquashFS begins, or -1. */
static off_t find_squashfs(int image)
{
    struct {
        uint64_t count;
        uint64_t start;
    } objects;
    if (has_magic(image, 0, SQUASHFS_MAGIC))
        return 0;
    if (!has_magic(image, SIF_MAGIC_AT, SIF_MAGIC) ||
        pread(image, &objects, sizeof objects, SIF_OBJECTS_AT) != sizeof objects)
        return -1;
    for (uint64_t i = 0; i < MIN(objects.count, MAX_MOUNTS); i++) {
        off_t start = 0;
        if (pread(image, &start, sizeof start,
                  (off_t)(objects.start + i * SIF_OBJECT_BYTES + SIF_OBJECT_START_AT)) ==
                sizeof start &&
            has_magic(image, start, SQUASHFS_MAGIC))
            return start;
    }
    return -1;
}

static _Noreturn void become_unsquashfs(char **argv, int output)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = MIN(limit.rlim_cur, (rlim_t)(MAX_UNPACKED_BYTES - unpacked_bytes));
    setrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    if (dup2(output, STDOUT_FILENO) == STDOUT_FILENO && freopen("/dev/null", "w", stderr))
        untraced_exec(argv, NULL);
    _exit(UNTRACED_NOT_STARTED);
}

/* unsquashfs has a use of its own for SIGALRM. */
static bool ends_well(pid_t child)
{
    const int pause_us = 1000;
    int status = -1;
    gint64 deadline_us = g_get_monotonic_time() + (gint64)UNPACKING_SECONDS * G_USEC_PER_SEC;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (g_get_monotonic_time() > deadline_us)
            kill(child, SIGKILL);
        g_usleep(pause_us);
    }
    return status == 0;
}

/* We may be outside the job's limits, and the user can write the note. So this takes only an
 * unsquashfs that root has put there. Returns its path without links, or NULL. */
static char *trusted_unsquashfs(const char *path)
{
    g_autofree char *whole = path ? realpath(path, NULL) : NULL;
    if (!whole || !g_str_has_suffix(whole, "/unsquashfs"))
        return NULL;
    g_autofree char *part = g_strdup(whole);
    for (int level = 0; *part; level++, *strrchr(part, '/') = '\0') {
        struct stat status;
        if (lstat(part, &status) != 0 || status.st_uid != 0)
            return NULL;
        bool is_open = status.st_mode & (status.st_gid ? S_IWGRP | S_IWOTH : S_IWOTH);
        if (is_open && (level < 2 || !(status.st_mode & S_ISVTX)))
            return NULL;
    }
    return g_steal_pointer(&whole);
}

static int unpack_with(const char *unsquashfs, const char *image, off_t start, const char *path)
{
    g_autofree char *program = trusted_unsquashfs(unsquashfs);
    g_autofree char *offset = g_strdup_printf("%jd", (intmax_t)start);
    int copy = program ? memfd_create("jobprof-image-file", MFD_CLOEXEC) : -1;
    if (copy < 0)
        return -1;
    pid_t child = fork();
    if (child == 0)
        become_unsquashfs((char *[]){program, "-cat", "-no-wildcards", "-processors", "1",
                                     "-data-queue", "8", "-frag-queue", "8", "-offset", offset,
                                     (char *)image, (char *)path, NULL},
                          copy);
    bool is_whole = child > 0 && ends_well(child);
    unpacked_bytes += lseek(copy, 0, SEEK_END);
    if (is_whole)
        return copy;
    close(copy);
    return -1;
}

/* The system's unsquashfs may be too old for -cat, which came with 4.5. */
static int unpack(const char *image, const char *path)
{
    int file = open(image, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return -1;
    off_t start = find_squashfs(file);
    close(file);
    g_autofree char *of_runtime = read_note(UNSQUASHFS_NOTE);
    const char *programs[] = {"/usr/bin/unsquashfs", "/usr/sbin/unsquashfs", of_runtime};
    int copy = -1;
    for (size_t i = 0; start >= 0 && copy < 0 && i < G_N_ELEMENTS(programs); i++)
        copy = unpack_with(programs[i], image, start, path);
    return copy;
}

/* The rest is the part of the path below the mount. */
static int open_below(const char *outside, const char *rest)
{
    g_autofree char *path = g_strconcat(outside, rest, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return g_file_test(outside, G_FILE_TEST_IS_REGULAR) ? unpack(outside, rest) : -1;
}

/* Of a note's inner path, without a slash at its end. */
static size_t depth_of(const char *note)
{
    size_t length = strcspn(note, "\n");
    return length - (length && note[length - 1] == '/');
}

static int compare_depths(const void *one, const void *other)
{
    return COMPARE(depth_of(*(char *const *)other), depth_of(*(char *const *)one));
}

/* The notes of the mounts that the path is below, the deepest first. */
static GPtrArray *mounts_over(const char *path)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) names =
        spool ? folder_list(spool, MOUNT_NOTE_PREFIX "*", &(struct error){""}) : NULL;
    for (guint i = 0; names && i < MIN(names->len, MAX_MOUNTS); i++) {
        g_autofree char *note = read_note(names->pdata[i]);
        if (note && note[strcspn(note, "\n")] && strchr(note, '\n')[1] == '/' &&
            strncmp(path, note, depth_of(note)) == 0 && strchr("/", path[depth_of(note)]))
            g_ptr_array_add(notes, g_steal_pointer(&note));
    }
    g_ptr_array_sort(notes, compare_depths);
    return notes;
}

static void close_file(void *file)
{
    close(*(int *)file);
}

GArray *images_open(const char *path, gboolean only_deepest)
{
    GArray *files = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(files, close_file);
    g_autoptr(GPtrArray) notes = mounts_over(path);
    for (guint i = 0; *path == '/' && i < MIN(notes->len, MAX_CANDIDATES); i++) {
        const char *note = notes->pdata[i];
        if (only_deepest && files->len && depth_of(note) < depth_of(notes->pdata[i - 1]))
            break;
        int file = open_below(strchr(note, '\n') + 1, path + depth_of(note));
        if (file >= 0)
            g_array_append_val(files, file);
    }
    return files;
}
