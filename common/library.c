#include "common/library.h"

#include <gelf.h>

#include "common/files.h"

#define MOST_CONSTANT_BYTES (32 << 20)

struct library {
    FILE *stream;
    Elf *elf;
};

library *library_open(const char *path, struct error *err)
{
    FILE *stream = file_open_regular(path, err);
    if (!stream)
        return NULL;
    /* It is read and not mapped, since it may be cut short meanwhile. */
    elf_version(EV_CURRENT);
    library *file = g_new(library, 1);
    *file = (library){stream, elf_begin(fileno(stream), ELF_C_READ, NULL)};
    if (elf_kind(file->elf) == ELF_K_ELF)
        return file;
    library_close(file);
    fail(err, "cannot read %s: it is not a shared library", path);
    return NULL;
}

void library_close(library *file)
{
    elf_end(file->elf);
    fclose(file->stream);
    g_free(file);
}

/* The first section of a type, or NULL. */
static Elf_Data *section_data(const library *file, unsigned type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return elf_getdata(section, NULL);
    }
    return NULL;
}

static bool find_symbol(const library *file, unsigned table, const char *name, GElf_Sym *symbol)
{
    GElf_Shdr header = {0};
    Elf_Data *symbols = section_data(file, table, &header);
    for (int i = 0; gelf_getsym(symbols, i, symbol); i++) {
        if (g_strcmp0(elf_strptr(file->elf, header.sh_link, symbol->st_name), name) == 0)
            return true;
    }
    return false;
}

static GElf_Addr address_of(const library *file, const char *name)
{
    GElf_Sym symbol;
    return find_symbol(file, SHT_DYNSYM, name, &symbol) && symbol.st_shndx != SHN_UNDEF
               ? symbol.st_value
               : 0;
}

/* What is loaded at an address. Gives how much of the file is left from there. */
static const char *bytes_at(const library *file, GElf_Addr address, size_t *left)
{
    size_t size = 0;
    const char *image = elf_rawfile(file->elf, &size);
    GElf_Phdr segment;
    for (int i = 0; image && address && gelf_getphdr(file->elf, i, &segment); i++) {
        size_t offset = address - segment.p_vaddr + segment.p_offset;
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz &&
            offset < size) {
            *left = size - offset;
            return image + offset;
        }
    }
    return NULL;
}

static void read_value(const library *file, GElf_Addr address, void *value, size_t size)
{
    size_t left = 0;
    const char *bytes = bytes_at(file, address, &left);
    if (bytes && left >= size)
        memcpy(value, bytes, size);
}

/* A pointer's value is in its relocation, or in place where relocations are packed. */
static GElf_Addr read_pointer(const library *file, GElf_Addr address)
{
    GElf_Shdr header;
    Elf_Data *relocations = section_data(file, SHT_RELA, &header);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        if (relocation.r_offset == address)
            return (GElf_Addr)relocation.r_addend;
    }
    uintptr_t pointer = 0;
    read_value(file, address, &pointer, sizeof pointer);
    return pointer;
}

bool library_exports(const library *file, const char *symbol)
{
    return address_of(file, symbol) != 0;
}

bool library_names(const library *file, const char *symbol)
{
    return find_symbol(file, SHT_DYNSYM, symbol, &(GElf_Sym){0});
}

bool library_needs(const library *file, const char *symbol)
{
    GElf_Sym found;
    return find_symbol(file, SHT_DYNSYM, symbol, &found) && found.st_shndx == SHN_UNDEF &&
           GELF_ST_BIND(found.st_info) != STB_WEAK;
}

bool library_contains(const library *file, const char *symbol)
{
    GElf_Sym found;
    return library_exports(file, symbol) ||
           (find_symbol(file, SHT_SYMTAB, symbol, &found) && found.st_shndx != SHN_UNDEF);
}

bool library_is_stripped(const library *file)
{
    return !section_data(file, SHT_SYMTAB, &(GElf_Shdr){0});
}

bool library_has_text(const library *file, const char *text)
{
    size_t names = 0;
    elf_getshdrstrndx(file->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_size > MOST_CONSTANT_BYTES ||
            g_strcmp0(elf_strptr(file->elf, names, header.sh_name), ".rodata") != 0)
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text));
    }
    return false;
}

bool library_uses_loader(const library *file)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_INTERP)
            return true;
    }
    return false;
}

uint32_t library_number(const library *file, const char *symbol)
{
    uint32_t number = 0;
    read_value(file, address_of(file, symbol), &number, sizeof number);
    return number;
}

const char *library_string(const library *file, const char *symbol)
{
    size_t left = 0;
    const char *text = bytes_at(file, read_pointer(file, address_of(file, symbol)), &left);
    return text && memchr(text, '\0', left) ? text : NULL;
}

const char *library_tag(const library *file, int tag)
{
    GElf_Shdr header = {0};
    Elf_Data *entries = section_data(file, SHT_DYNAMIC, &header);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(entries, i, &entry); i++) {
        if (entry.d_tag == tag)
            return elf_strptr(file->elf, header.sh_link, entry.d_un.d_val);
    }
    return NULL;
}
