#include "injector/core/frames.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/environment.h"
#include "common/hash.h"
#include "formats/script.h"
#include "injector/core/process.h"
#include "injector/elf/object.h"

/* Before glibc 2.34 a process need not have libdl. */
#pragma weak dlerror
#pragma weak dlopen
#pragma weak dlsym

#define MAX_MODULES 200

/* A library that is closed and loaded again keeps its number, wherever it then lies. */
static struct {
    uint64_t identity;
    atomic_uintptr_t start; /* 0 for a function of a script */
} modules[MAX_MODULES + 1];

static atomic_uint module_count;

/* A greater distance suggests an array whose size varies. */
#define MAX_DISTANCE_BYTES 2048

/* libunwind's functions for C++ exceptions, which also tell where each frame is. */
static struct {
    int (*walk)(int (*visit)(void *frame, void *data), void *data);
    const void *(*address_of)(void *frame);
    const char *(*stack_pointer_of)(void *frame);
} walker;

struct search {
    const void *addresses[2];
    const char *stack_pointers[2];
};

static int visit_frame(void *frame, void *data)
{
    const int end_of_stack = 5;
    struct search *search = data;
    int wanted = search->stack_pointers[0] != NULL;
    if (walker.address_of(frame) == search->addresses[wanted])
        search->stack_pointers[wanted] = walker.stack_pointer_of(frame);
    return search->stack_pointers[1] ? end_of_stack : 0;
}

unsigned frames_distance(const void *inner_address, const void *outer_address)
{
    struct search search = {.addresses = {inner_address, outer_address}};
    if (!walker.walk || !walker.address_of || !walker.stack_pointer_of)
        return 0;
    walker.walk(visit_frame, &search);
    const char *outer = search.stack_pointers[1];
    uintptr_t distance = (uintptr_t)outer - (uintptr_t)search.stack_pointers[0];
    bool is_there = outer && distance <= MAX_DISTANCE_BYTES &&
                    ((const void *const *)outer)[-1] == outer_address;
    return is_there ? (unsigned)distance : 0;
}

unwinder *frames_glibc_unwinder(void)
{
    return glibc_address("backtrace");
}

/* It unwinds in a sixteenth of the time of glibc's backtrace. It also defines that name and those
 * that C++ exceptions use, so it is kept from the program's sight. */
unwinder *frames_load_unwinder(void)
{
    /* It takes a lock in a thread's very last destructor, which crashes TSan. */
    if (!dlsym || dlsym(RTLD_DEFAULT, "__tsan_init"))
        return frames_glibc_unwinder();
    dlerror();
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    unwinder *unwind = library ? dlsym(library, "unw_backtrace") : NULL;
    if (unwind) {
        walker.address_of = dlsym(library, "_Unwind_GetIP");
        walker.stack_pointer_of = dlsym(library, "_Unwind_GetCFA");
        walker.walk = dlsym(library, "_Unwind_Backtrace");
    } else if (getenv(OUTER_SPOOL_VARIABLE) && dlopen(LIBGCC_S_SO, RTLD_NOW | RTLD_LOCAL)) {
        /* Few images have libunwind, and most have the library that glibc's needs. */
        unwind = frames_glibc_unwinder();
    } else {
        process_note_gap(GAP_NO_UNWINDER);
    }
    dlerror();
    return unwind;
}

static void find_in_notes(struct module_file *file, const char *notes, const Elf64_Phdr *segment)
{
    size_t mask = segment->p_align == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= segment->p_memsz;) {
        const Elf64_Nhdr *note = (const void *)(notes + at);
        size_t content = (at + sizeof *note + note->n_namesz + mask) & ~mask;
        at = (content + note->n_descsz + mask) & ~mask;
        if (at <= segment->p_memsz && note->n_type == NT_GNU_BUILD_ID &&
            note->n_namesz == sizeof ELF_NOTE_GNU && note->n_descsz <= sizeof file->build_id &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            file->build_id_size = note->n_descsz;
            memcpy(file->build_id, notes + content, note->n_descsz);
        }
    }
}

static void find_build_id(struct module_file *file, const struct object *object)
{
    for (int i = 0; i < object->header_count; i++) {
        const Elf64_Phdr *segment = &object->headers[i];
        if (segment->p_type == PT_NOTE)
            find_in_notes(file, (const char *)(object->base + segment->p_vaddr), segment);
    }
}

static void describe(struct module_file *file, const struct object *object, const char *path)
{
    /* Not on the stack, which in a thread may be small. */
    static char whole[PATH_MAX];
    const char *link = *path ? path : "/proc/self/exe";
    /* A program that has been deleted or replaced still has a name. */
    const char *known = realpath(link, whole) ? whole : *path ? path : program_invocation_name;
    snprintf(file->path, sizeof file->path, "%.*s", (int)sizeof file->path - 1, known);
    find_build_id(file, object);
}

static uint64_t identity_of(const struct object *object, const char *path)
{
    struct module_file file = {0};
    uint64_t identity = 0;
    find_build_id(&file, object);
    memcpy(&identity, file.build_id, sizeof identity);
    for (; *path; path++)
        identity = hash_mix(identity + (unsigned char)*path);
    return identity;
}

static unsigned known_module(uint64_t identity)
{
    unsigned number = module_count;
    while (number > 0 && modules[number].identity != identity)
        number--;
    return number;
}

static unsigned add_module(uint64_t identity, uintptr_t start, const struct module_file *file)
{
    struct record_module *module =
        module_count < MAX_MODULES ? record_reserve(sizeof *module) : NULL;
    if (!module)
        return 0;
    modules[module_count + 1].identity = identity;
    modules[module_count + 1].start = start;
    module->number = ++module_count;
    module->file = *file;
    record_publish(&module->section, RECORD_MODULE);
    return module_count;
}

static unsigned module_number(const struct object *object, const char *path)
{
    uint64_t identity = identity_of(object, path);
    unsigned number = known_module(identity);
    if (number) {
        modules[number].start = object->start;
        return number;
    }
    struct module_file file = {0};
    describe(&file, object, path);
    return add_module(identity, object->start, &file);
}

uint64_t script_frame_on_record(const struct script_line *line, bool is_caller)
{
    struct module_file file;
    script_module(&file, line);
    uint64_t identity = hash_text(file.path);
    uint64_t number = known_module(identity);
    if (!number && !(is_caller && module_count >= MAX_MODULES / 2))
        number = add_module(identity, 0, &file);
    return number ? number << FRAME_OFFSET_BITS | line->line : 0;
}

uint64_t frame_on_record(const void *address)
{
    /* The call is the instruction before the one that it returns to. */
    uintptr_t call = (uintptr_t)address - 1;
    struct object object;
    const char *path = object_at(&object, call);
    uint64_t number = path ? module_number(&object, path) : 0;
    return number ? number << FRAME_OFFSET_BITS | frame_offset(call - object.base) : 0;
}

bool frames_have_moved(void)
{
    for (unsigned number = 1; number <= module_count; number++) {
        struct object object;
        if (!modules[number].start)
            continue;
        const char *path = object_at(&object, modules[number].start);
        if (!path || object.start != modules[number].start ||
            identity_of(&object, path) != modules[number].identity)
            return true;
    }
    return false;
}
