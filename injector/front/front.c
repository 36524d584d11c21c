/* Learns of each library that is loaded, and asks the table of sources about it. */
#include "injector/front/front.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "injector/core/side_stack.h"
#include "injector/elf/next.h"

/* A source's libraries in the process. */
struct libraries {
    uintptr_t fresh;     /* the first whose calls go through no back end, or 0 */
    bool fresh_is_known; /* or else a later one is preferred */
    bool has_attached;
};

struct scan {
    unsigned position; /* in the loader's list */
    bool follows_unload;
    struct libraries of_source[SOURCE_ROWS];
};

static unsigned long long loads_seen;
static unsigned long long unloads_seen;
static unsigned objects_noted;

static void match(const struct source *source, const struct dl_phdr_info *info,
                  struct libraries *found)
{
    struct object object;
    if (!source->marker[0] || !strstr(object_file_name(info), source->file_name_part) ||
        !object_read(&object, info))
        return;
    void *marker = object_address(&object, source->marker);
    if (marker && !object_holds(&object, (uintptr_t)marker)) {
        found->has_attached = true;
    } else if (marker && !found->fresh_is_known) {
        found->fresh = object.start;
        found->fresh_is_known = has_known_abi(source, &object);
    }
}

static int scan_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct scan *scan = data;
    if (scan->position++ == 0 && info->dlpi_adds == loads_seen)
        return 1;
    loads_seen = info->dlpi_adds;
    /* New objects join the list at its end. */
    if (info->dlpi_subs != unloads_seen) {
        objects_noted = 0;
        scan->follows_unload = true;
    }
    unloads_seen = info->dlpi_subs;
    if (scan->position > objects_noted) {
        objects_noted = scan->position;
        note_library(info);
        note_interpreter(info);
    }
    for (size_t i = 0; i < SOURCE_ROWS; i++)
        match(&sources[i], info, &scan->of_source[i]);
    return 0;
}

/* Returns whether a further copy of a library may be waiting. */
static bool attach_to_new_objects(void)
{
    bool may_have_more = false;
    struct scan scan = {0};
    dl_iterate_phdr(scan_object, &scan);
    if (scan.follows_unload)
        tell_of_reload();
    for (size_t i = 0; i < SOURCE_ROWS; i++) {
        const struct libraries *found = &scan.of_source[i];
        if (!found->fresh)
            continue;
        int saved_errno = errno;
        if (ASIDE(attach, (unsigned)i, found->fresh, found->has_attached))
            may_have_more |= sources[i].takes_copies;
        errno = saved_errno;
    }
    return may_have_more;
}

/* Runs only inside the loader, which lets in one thread at a time. */
static void scan_new_objects(void)
{
    static bool is_scanning;
    /* Without an environment, libc has not started yet. */
    if (is_scanning || !environ)
        return;
    is_scanning = true;
    while (attach_to_new_objects())
        loads_seen = 0;
    is_scanning = false;
}

typedef void hook_function(void);

static hook_function *displaced_hook;

static void on_object_start(void)
{
    if (displaced_hook)
        displaced_hook();
    scan_new_objects();
}

/* Each object's _init calls this hook of gprof's if it exists: after the object and all that it
 * needs are relocated, and before any of their code has run. That is how we learn of a dlopen. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((visibility("default"), alias("on_object_start"))) void __gmon_start__(void);

/* A program built with -pg has a hook of its own, which the loader prefers. From here on, objects
 * that are opened get ours, and ours calls the program's. */
static void take_over_hook(hook_function *hook)
{
    int saved_errno = errno;
    struct object owner;
    Elf64_Sym *symbol =
        object_at(&owner, (uintptr_t)hook) ? object_symbol(&owner, "__gmon_start__") : NULL;
    if (symbol && object_unlock_symbols(&owner)) {
        displaced_hook = hook;
        symbol->st_value = (uintptr_t)on_object_start - owner.base;
        object_lock_symbols(&owner);
    }
    errno = saved_errno;
}

__attribute__((constructor)) static void start(int argc, char **argv)
{
    programs_start();
    /* Now, since the search takes a lock that a forked child may never get. */
    next_start();
    note_launcher(argc, argv);
    /* Volatile, or the compiler may take the alias for the loader's answer. */
    hook_function *volatile hook = __gmon_start__;
    if (hook != on_object_start)
        take_over_hook(hook);
    scan_new_objects();
    interpreters_start();
}
