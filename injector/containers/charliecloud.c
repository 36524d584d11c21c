/* Charliecloud. ch-run makes its container in its own process, so we are still loaded when it
 * executes the command, and can then look at the image and set the variables. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "injector/containers/runtimes.h"
#include "injector/containers/words.h"

#define VALUE_OPTIONS                                                                              \
    " -b --bind -c --cd -g --gid -u --uid -m --mount -s --storage --unset-env --join-ct "          \
    "--join-pid --join-tag --feature "

/* ch-run can make no folder in an image, but each container has the node's /sys. These are there to
 * be mounted on, and have nothing for a job. */
static const char *const places[] = {"/sys/fs/pstore", "/sys/fs/bpf", "/sys/kernel/config",
                                     "/sys/kernel/debug"};

static struct entry entry;

static bool hides_nothing(const char *folder)
{
    const int dots = 2;
    DIR *listing = opendir(folder);
    if (!listing)
        return errno == EACCES && access(folder, F_OK) == 0 && access(folder, X_OK) != 0;
    int count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count <= dots;
}

static const char *find_place(void)
{
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        if (hides_nothing(places[i]))
            return places[i];
    }
    return NULL;
}

/* The spool goes at the place, and the libraries at a folder within it. */
static bool make_inner_folder(void)
{
    mkdir(entry_format(&entry, "%s/lib", entry.spool), 0700);
    return mkdir(entry_format(&entry, "%s" INNER_LIBRARIES, entry.spool), 0700) == 0 ||
           errno == EEXIST;
}

/* False if it starts no container, or joins one that may lack our mounts. */
static bool take_options(char **argv)
{
    struct options options = {.next = argv + 1, .with_value = VALUE_OPTIONS};
    while (options_next(&options)) {
        if (is_listed(" --join-pid -v --verbose ", options.name))
            return entry_refuse(&entry, GAP_CONTAINER_OPTION, options.name);
        if (is_listed(" -b --bind ", options.name))
            entry_note_binds(&entry, options.value);
    }
    if (!*options.next)
        return false;
    entry_note_mount(&entry, "/", *options.next);
    return true;
}

/* The user's own mounts come after ours, and may have hidden them. */
static void finish(void)
{
    if (access(entry_format(&entry, "%s" CONTAINERS_LIBRARY, entry.inner_library_dir), R_OK) != 0) {
        entry_refuse(&entry, GAP_CONTAINER_OPTION, "with a bind over sys");
        return;
    }
    char *preload =
        entry_format(&entry, "LD_PRELOAD=%s", entry_preload(&entry, getenv("LD_PRELOAD")));
    if (!entry_suits_image(&entry, "") || entry.lacks_memory)
        return;
    for (char **variable = entry.variables; *variable; variable++)
        putenv(*variable);
    putenv(preload);
}

/* Inside, the spool's own path leads nowhere, and a reason to stay out must still get there. */
static runtime_finisher *await_container(void)
{
    entry.spool = entry_format(&entry, "/proc/self/fd/%d", open(entry.spool, O_PATH | O_CLOEXEC));
    return finish;
}

runtime_finisher *start_charliecloud(const struct runtime *runtime)
{
    char **argv = runtime->argv;
    if (!entry_begin(&entry, runtime->name, runtime->library_dir) || !take_options(argv))
        return NULL;
    const char *place = find_place();
    if (place && make_inner_folder()) {
        entry_settle(&entry, place, entry_format(&entry, "%s" INNER_LIBRARIES, place), getpid());
        char *binds[] = {
            entry_format(&entry, "--bind=%s:%s", entry.spool, entry.inner_spool),
            entry_format(&entry, "--bind=%s:%s", entry.library_dir, entry.inner_library_dir), NULL};
        /* So that it is started anew only once, whatever has changed meanwhile. */
        const char *ours = entry_format(&entry, "--bind=%s:", entry.spool);
        if (strncmp(argv[1], ours, strlen(ours)) == 0)
            return await_container();
        if (!entry.lacks_memory)
            start_anew(runtime->program, argv, 1, binds, (char *[]){NULL});
    }
    entry_refuse(&entry, GAP_CONTAINER_MOUNT, NULL);
    return NULL;
}
