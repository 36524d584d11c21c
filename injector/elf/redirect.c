#include "injector/elf/redirect.h"

#include <string.h>
#include <sys/mman.h>

#if defined(__x86_64__)
enum {
    CALL_SLOT = R_X86_64_JUMP_SLOT,
    ADDRESS_SLOT = R_X86_64_GLOB_DAT,
    POINTER = R_X86_64_64
};
#elif defined(__aarch64__)
enum {
    CALL_SLOT = R_AARCH64_JUMP_SLOT,
    ADDRESS_SLOT = R_AARCH64_GLOB_DAT,
    POINTER = R_AARCH64_ABS64
};
#else
#error "name this architecture's relocation types here"
#endif

bool redirect_begin(struct redirection *redirection, const struct object *library)
{
    *redirection = (struct redirection){.library = library};
    return object_unlock_symbols(library);
}

void redirect_symbol(struct redirection *redirection, const char *name, void *target)
{
    Elf64_Sym *symbol = object_symbol(redirection->library, name);
    if (!symbol)
        return;
    symbol->st_value = (uintptr_t)target - redirection->library->base;
    redirection->initials[(uint8_t)name[0]] = true;
}

/* One object whose references are being corrected. */
struct rebinding {
    const struct redirection *redirection; /* or else these two, for an import */
    const char *name;
    void *target;
    struct object object;
    void *unsealed; /* its read-only-after-relocation pages, once we have made them writable */
    size_t unsealed_bytes;
};

static bool make_writable(struct rebinding *rebinding, const void *slot)
{
    const struct object *object = &rebinding->object;
    const Elf64_Phdr *sealed = object_segment(object, PT_GNU_RELRO, slot);
    if (!sealed) {
        const Elf64_Phdr *segment = object_segment(object, PT_LOAD, slot);
        return segment && (segment->p_flags & PF_W);
    }
    if (rebinding->unsealed)
        return true;
    /* The loader rounds both ends down. */
    uintptr_t start = page_start(object->base + sealed->p_vaddr);
    size_t bytes = page_start(object->base + sealed->p_vaddr + sealed->p_memsz) - start;
    if (mprotect((void *)start, bytes, PROT_READ | PROT_WRITE) != 0)
        return false;
    rebinding->unsealed = (void *)start;
    rebinding->unsealed_bytes = bytes;
    return true;
}

/* NULL if the slot is to stay as it is. */
static void *new_target(const struct rebinding *rebinding, void *const *slot, const char *name)
{
    if (!rebinding->redirection)
        return strcmp(name, rebinding->name) == 0 ? rebinding->target : NULL;
    const struct object *library = rebinding->redirection->library;
    /* A slot that points elsewhere belongs to another tool, or is still to be bound lazily. */
    if (!object_holds(library, (uintptr_t)*slot) ||
        !rebinding->redirection->initials[(uint8_t)name[0]])
        return NULL;
    void *target = object_address(library, name);
    return object_holds(library, (uintptr_t)target) ? NULL : target;
}

static void rebind_slot(struct rebinding *rebinding, const Elf64_Rela *relocation)
{
    const struct object *object = &rebinding->object;
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    if ((type != CALL_SLOT && type != ADDRESS_SLOT && type != POINTER) || relocation->r_addend)
        return;
    void **slot = (void **)(object->base + relocation->r_offset);
    void *target =
        new_target(rebinding, slot,
                   object->strings + object->symbols[ELF64_R_SYM(relocation->r_info)].st_name);
    if (target && make_writable(rebinding, slot))
        *slot = target;
}

static void rebind_table(struct rebinding *rebinding, Elf64_Sxword table_tag, Elf64_Sxword size_tag,
                         size_t first)
{
    const Elf64_Rela *table = object_table(&rebinding->object, table_tag);
    size_t count = object_tag(&rebinding->object, size_tag) / sizeof *table;
    for (size_t i = first; table && i < count; i++)
        rebind_slot(rebinding, &table[i]);
}

static void rebind(struct rebinding *rebinding)
{
    /* Relocations that name no symbol come first, and are most of the table. */
    rebind_table(rebinding, DT_RELA, DT_RELASZ, object_tag(&rebinding->object, DT_RELACOUNT));
    rebind_table(rebinding, DT_JMPREL, DT_PLTRELSZ, 0);
    if (rebinding->unsealed)
        mprotect(rebinding->unsealed, rebinding->unsealed_bytes, PROT_READ);
}

static int rebind_object(struct dl_phdr_info *info, size_t size, void *redirection)
{
    (void)size;
    struct rebinding rebinding = {.redirection = redirection};
    if (object_read(&rebinding.object, info))
        rebind(&rebinding);
    return 0;
}

void redirect_import(const struct object *object, const char *name, void *target)
{
    rebind(&(struct rebinding){.name = name, .target = target, .object = *object});
}

void redirect_end(const struct redirection *redirection)
{
    object_lock_symbols(redirection->library);
    dl_iterate_phdr(rebind_object, (void *)redirection);
}
