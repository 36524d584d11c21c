#include "injector/elf/object.h"

#include <gnu/lib-names.h>
#include <string.h>
#include <sys/mman.h>

uintptr_t object_tag(const struct object *object, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = object->dynamic; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

void *object_table(const struct object *object, Elf64_Sxword tag)
{
    uintptr_t address = object_tag(object, tag);
    /* The loader has added the base already, unless the dynamic section is read-only. */
    if (address && !object_holds(object, address))
        address += object->base;
    return (void *)address;
}

bool object_read(struct object *object, const struct dl_phdr_info *info)
{
    *object = (struct object){
        .base = info->dlpi_addr,
        .start = UINTPTR_MAX,
        .headers = info->dlpi_phdr,
        .header_count = info->dlpi_phnum,
        .soname = "",
    };
    for (int i = 0; i < object->header_count; i++) {
        const Elf64_Phdr *header = &object->headers[i];
        uintptr_t start = object->base + header->p_vaddr;
        if (header->p_type == PT_DYNAMIC)
            object->dynamic = (const Elf64_Dyn *)start;
        if (header->p_type == PT_LOAD && start < object->start)
            object->start = start;
        if (header->p_type == PT_LOAD && start + header->p_memsz > object->end)
            object->end = start + header->p_memsz;
    }
    if (!object->dynamic)
        return false;
    object->symbols = object_table(object, DT_SYMTAB);
    object->strings = object_table(object, DT_STRTAB);
    object->gnu_hash = object_table(object, DT_GNU_HASH);
    object->sysv_hash = object_table(object, DT_HASH);
    if (!object->symbols || !object->strings)
        return false;
    object->soname = object->strings + object_tag(object, DT_SONAME);
    return true;
}

static bool defines(const struct object *object, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &object->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && strcmp(object->strings + symbol->st_name, name) == 0;
}

/* A name may have older versions that take other arguments, as omp_set_nest_lock has. */
static bool is_default_version(const struct object *object, uint32_t index)
{
    const unsigned hidden = 0x8000;
    const Elf64_Versym *versions = object_table(object, DT_VERSYM);
    return !versions || !(versions[index] & hidden);
}

static Elf64_Sym *find_by_gnu_hash(const struct object *object, const char *name)
{
    uint32_t bucket_count = object->gnu_hash[0];
    uint32_t first_hashed = object->gnu_hash[1];
    size_t bloom_words = object->gnu_hash[2];
    const uint32_t *buckets = object->gnu_hash + 4 + 2 * bloom_words;
    const uint32_t *hashes = buckets + bucket_count;

    uint32_t hash = 5381;
    for (const char *next = name; *next; next++)
        hash = hash * 33 + (unsigned char)*next;

    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    Elf64_Sym *found = NULL;
    for (bool more = index != 0; more; index++) {
        uint32_t stored = hashes[index - first_hashed];
        if ((stored | 1) == (hash | 1) && defines(object, index, name)) {
            found = &object->symbols[index];
            if (is_default_version(object, index))
                break;
        }
        more = !(stored & 1);
    }
    return found;
}

static Elf64_Sym *find_by_sysv_hash(const struct object *object, const char *name)
{
    uint32_t bucket_count = object->sysv_hash[0];
    const uint32_t *buckets = object->sysv_hash + 2;
    const uint32_t *chains = buckets + bucket_count;

    uint32_t hash = 0;
    for (const char *next = name; *next; next++) {
        hash = (hash << 4) + (unsigned char)*next;
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }

    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    Elf64_Sym *found = NULL;
    for (; index; index = chains[index]) {
        if (defines(object, index, name) && (!found || is_default_version(object, index)))
            found = &object->symbols[index];
    }
    return found;
}

Elf64_Sym *object_symbol(const struct object *object, const char *name)
{
    if (object->gnu_hash)
        return find_by_gnu_hash(object, name);
    return object->sysv_hash ? find_by_sysv_hash(object, name) : NULL;
}

void *object_address(const struct object *object, const char *name)
{
    const Elf64_Sym *symbol = object_symbol(object, name);
    return symbol ? (void *)(object->base + symbol->st_value) : NULL;
}

bool object_names(const struct object *object, const char *name)
{
    if (object_symbol(object, name))
        return true;
    /* GNU's table leaves out the imports, which come first. The older table counts all symbols. */
    const uint32_t *table = object->gnu_hash ? object->gnu_hash : object->sysv_hash;
    for (uint32_t index = 1; table && index < table[1]; index++) {
        if (strcmp(object->strings + object->symbols[index].st_name, name) == 0)
            return true;
    }
    return false;
}

struct search {
    const char *name;
    void *address;
};

static int search_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    struct object object;
    if (object_read(&object, info) &&
        (strcmp(object.soname, LIBC_SO) == 0 || strcmp(object.soname, LIBDL_SO) == 0 ||
         strcmp(object.soname, LIBRT_SO) == 0 || strcmp(object.soname, LIBUTIL_SO) == 0))
        search->address = object_address(&object, search->name);
    return search->address != NULL;
}

void *glibc_address(const char *name)
{
    struct search search = {.name = name};
    dl_iterate_phdr(search_object, &search);
    return search.address;
}

const Elf64_Phdr *object_segment(const struct object *object, uint32_t type, const void *address)
{
    for (int i = 0; i < object->header_count; i++) {
        const Elf64_Phdr *header = &object->headers[i];
        uintptr_t offset = (uintptr_t)address - (object->base + header->p_vaddr);
        if (header->p_type == type && offset < header->p_memsz)
            return header;
    }
    return NULL;
}

static bool protect_symbols(const struct object *object, int extra_protection)
{
    const Elf64_Phdr *segment = object_segment(object, PT_LOAD, object->symbols);
    if (!segment)
        return false;
    int protection = PROT_READ | extra_protection;
    if (segment->p_flags & PF_W)
        protection |= PROT_WRITE;
    if (segment->p_flags & PF_X)
        protection |= PROT_EXEC;
    uintptr_t start = page_start((uintptr_t)object->symbols);
    uintptr_t end = object->base + segment->p_vaddr + segment->p_memsz;
    /* On Arm the library's code is in the same segment, and would lose its branch protection. */
    if ((uintptr_t)object->strings > (uintptr_t)object->symbols && (uintptr_t)object->strings < end)
        end = (uintptr_t)object->strings;
    return mprotect((void *)start, end - start, protection) == 0;
}

bool object_unlock_symbols(const struct object *object)
{
    return protect_symbols(object, PROT_WRITE);
}

bool object_lock_symbols(const struct object *object)
{
    return protect_symbols(object, 0);
}

struct occupant {
    uintptr_t address;
    struct object *object;
    const char *path;
};

static int find_occupant(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct occupant *occupant = data;
    /* A static program has no dynamic symbols, but its place is known. */
    object_read(occupant->object, info);
    if (!object_holds(occupant->object, occupant->address))
        return 0;
    occupant->path = info->dlpi_name ? info->dlpi_name : "";
    return 1;
}

const char *object_at(struct object *object, uintptr_t address)
{
    struct occupant occupant = {.address = address, .object = object};
    dl_iterate_phdr(find_occupant, &occupant);
    return occupant.path;
}

const char *object_file_name(const struct dl_phdr_info *info)
{
    const char *path = info->dlpi_name ? info->dlpi_name : "";
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static int has_name(struct dl_phdr_info *info, size_t size, void *start)
{
    (void)size;
    return strncmp(object_file_name(info), start, strlen(start)) == 0;
}

bool object_is_loaded(const char *start)
{
    return dl_iterate_phdr(has_name, (void *)start) != 0;
}
