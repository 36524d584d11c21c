#include "collectors/samples/functions.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>
#include <string.h>

static void add_symbols(Elf *elf, Elf_Scn *table, size_t names, GArray *spans)
{
    Elf_Data *data = elf_getdata(table, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++)
        spans_add_symbol(spans, &symbol, symbol.st_value, elf_strptr(elf, names, symbol.st_name));
}

/* Compilers give a function's start as 32 bits from where that is stored, and say so last. */
static bool has_usual_encoding(const Dwarf_CIE *common)
{
    size_t size = common->augmentation_data_size;
    return size && strchr(common->augmentation, 'R') &&
           common->augmentation_data[size - 1] == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

static void add_unwound(Elf *elf, Elf_Scn *table, uint64_t table_address, GArray *spans)
{
    const unsigned char *identity = (const unsigned char *)elf_getident(elf, NULL);
    Elf_Data *data = elf_rawdata(table, NULL);
    Dwarf_CFI_Entry entry;
    Dwarf_CFI_Entry common;
    Dwarf_Off unused = 0;
    for (Dwarf_Off next = 0;
         data && data->d_buf && dwarf_next_cfi(identity, data, true, next, &next, &entry) == 0;) {
        struct {
            int32_t start;
            uint32_t size;
        } range;
        if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < (ptrdiff_t)sizeof range ||
            dwarf_next_cfi(identity, data, true, entry.fde.CIE_pointer, &unused, &common) != 0 ||
            !dwarf_cfi_cie_p(&common) || !has_usual_encoding(&common.cie))
            continue;
        memcpy(&range, entry.fde.start, sizeof range);
        int64_t offset = entry.fde.start - (const uint8_t *)data->d_buf + range.start;
        spans_add(spans, (struct span){table_address + (uint64_t)offset, range.size, NULL, 0});
    }
}

void functions_read(Elf *elf, GArray *spans)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            add_symbols(elf, section, header.sh_link, spans);
        else if (g_strcmp0(name, ".eh_frame") == 0)
            add_unwound(elf, section, header.sh_addr, spans);
        else if (name && g_str_has_prefix(name, ".plt"))
            spans_add(spans, (struct span){header.sh_addr, header.sh_size, "[plt]", 0});
    }
    spans_sort(spans);
}
