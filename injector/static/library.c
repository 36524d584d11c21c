#include "injector/static/library.h"

#include <string.h>

#include "injector/elf/redirect.h"
#include "injector/static/symbols.h"

#define MARKER "PMPI_Init"

extern int main(int argc, char **argv) __attribute__((weak));

static const char *name_of(const Elf64_Sym *symbol)
{
    return linked_strings + symbol->st_name;
}

static int defines_marker(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    struct object object;
    return object_read(&object, info) && object_symbol(&object, MARKER);
}

/* An address in the host may also be that of a stub which leads to a shared library. */
static bool has_own_mpi(const struct object *host)
{
    const Elf64_Sym *marker = linked_symbols;
    while (strcmp(name_of(marker), MARKER) != 0)
        marker++;
    return object_holds(host, marker->st_value) &&
           (object_symbol(host, MARKER) || !dl_iterate_phdr(defines_marker, NULL));
}

/* Such a function must still be called, and comes to us by the profiling name. */
static bool is_another_tools(const Elf64_Sym *symbol)
{
    return name_of(symbol - 1)[0] == 'P' && strcmp(name_of(symbol), name_of(symbol - 1) + 1) == 0 &&
           symbol->st_value != symbol[-1].st_value;
}

/* A linker lays out code in the order of its command line, on which MPI follows all that calls it,
 * and it puts our own section last. So all from MPI's first function or binding on is taken for the
 * library. Only a program that lld has optimized as a whole comes after that. */
static void find_extent(struct object *library, const struct object *host)
{
    library->start = library->end = host->end;
    uintptr_t last = 0;
    for (unsigned i = 1; i < linked_symbol_count; i++) {
        uintptr_t address = linked_symbols[i].st_value;
        if (linked_symbols[i].st_shndx == SHN_UNDEF || !object_holds(host, address))
            continue;
        if (address < library->start)
            library->start = address;
        if (address > last && address < (uintptr_t)main)
            last = address;
    }
    if (object_holds(library, (uintptr_t)main))
        library->end = last + 1;
}

bool linked_library_read(struct object *library, const struct object *host)
{
    static const Elf64_Dyn no_tags = {DT_NULL, {0}};
    static Elf64_Phdr segment = {.p_type = PT_LOAD, .p_flags = PF_R | PF_W};
    if (!has_own_mpi(host))
        return false;
    for (Elf64_Sym *symbol = linked_symbols + 1; symbol < linked_symbols + linked_symbol_count;
         symbol++)
        symbol->st_shndx = symbol->st_value && !is_another_tools(symbol) ? SHN_ABS : SHN_UNDEF;
    segment.p_vaddr = (uintptr_t)linked_symbols;
    segment.p_memsz = linked_symbol_count * sizeof *linked_symbols;
    *library = (struct object){.headers = &segment,
                               .header_count = 1,
                               .dynamic = &no_tags,
                               .symbols = linked_symbols,
                               .strings = linked_strings,
                               .soname = "the program's static MPI",
                               .sysv_hash = linked_hash};
    find_extent(library, host);
    return true;
}

void linked_library_export(const struct object *host)
{
    struct redirection redirection;
    if (!redirect_begin(&redirection, host))
        return;
    for (unsigned i = 1; i < linked_symbol_count; i++) {
        const Elf64_Sym *symbol = &linked_symbols[i];
        if (symbol->st_shndx != SHN_UNDEF && !object_holds(host, symbol->st_value))
            redirect_symbol(&redirection, name_of(symbol), (void *)symbol->st_value);
    }
    redirect_end(&redirection);
}
