#include "collectors/samples/modules.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collectors/symbols/images.h"
#include "formats/samples.h"

#define VDSO "[vdso]"

/* A job may build and run programs without end. Past this, no more of them are read. */
#define MAX_RESIDENT_KIB (512L * 1024)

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

/* Adds the file's functions to the spans, and sorts those. The ones that have no symbol are still
 * told apart, by the table for unwinding. The names last as long as the Elf. */
static void functions_read(Elf *elf, GArray *spans)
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

GPtrArray *modules_create(void)
{
    elf_version(EV_CURRENT);
    return g_ptr_array_new();
}

static void read_contents(struct module *module, Elf *elf)
{
    if (elf_kind(elf) != ELF_K_ELF) {
        elf_end(elf);
        return;
    }
    module->elf = elf;
    module->rules = dwarf_getcfi_elf(elf);
    functions_read(elf, module->functions);
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
            g_array_append_val(module->segments, header);
    }
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    if (size > 0 && (size_t)size <= sizeof module->file.build_id) {
        module->file.build_id_size = (uint32_t)size;
        memcpy(module->file.build_id, id, (size_t)size);
    }
    elf_cntl(elf, ELF_C_FDDONE);
}

/* The kernel gives each 64-bit process the same. */
static Elf *own_vdso(void)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    static char *copy;
    copy = copy ? copy : memcpy(g_malloc(size), header, size);
    return elf_memory(copy, size);
}

static struct module *add_module(GPtrArray *modules, const char *path, const struct stat *status)
{
    if (modules->len == MAX_SAMPLED_MODULES)
        return NULL;
    struct module *module = g_new0(struct module, 1);
    g_ptr_array_add(modules, module);
    module->number = modules->len;
    module->status = *status;
    module->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    module->functions = spans_create();
    g_strlcpy(module->file.path, path, sizeof module->file.path);
    return module;
}

struct module *modules_add(GPtrArray *modules, const char *path)
{
    return add_module(modules, path, &(struct stat){0});
}

/* Without a file to compare, the latest of that path and inode. */
static struct module *find_known(const GPtrArray *modules, const char *path,
                                 const struct stat *status, bool has_file)
{
    for (guint i = modules->len; i-- > 0;) {
        struct module *module = modules->pdata[i];
        const struct stat *known = &module->status;
        if (known->st_ino == status->st_ino &&
            strncmp(module->file.path, path, sizeof module->file.path - 1) == 0 &&
            (!has_file || (known->st_size == status->st_size &&
                           memcmp(&known->st_mtim, &status->st_mtim, sizeof known->st_mtim) == 0)))
            return module;
    }
    return NULL;
}

/* Some stacked file systems give a mapping another inode than they give stat. There a file will do
 * that has not changed since the process was first looked at in /proc. */
static bool is_mapped_file(const struct stat *status, uint64_t inode, const char *process)
{
    struct stat of_process;
    return S_ISREG(status->st_mode) &&
           (status->st_ino == inode ||
            (process && stat(process, &of_process) == 0 && status->st_ctime < of_process.st_ctime));
}

/* Through the process's root while it lives, since it may be in a container. */
static int open_mapped_file(pid_t pid, const char *path, uint64_t inode, struct stat *status)
{
    g_autofree char *process = g_strdup_printf("/proc/%d", pid);
    g_autofree char *within = g_strconcat(process, "/root", path, NULL);
    const char *found = stat(within, status) == 0 && is_mapped_file(status, inode, process) ? within
                        : stat(path, status) == 0 && is_mapped_file(status, inode, NULL)    ? path
                                                                                            : NULL;
    return found ? open(found, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
}

/* For a container that has gone, or is closed to us. If several have such a file, we cannot tell
 * which is meant. */
static int open_in_image(const char *path)
{
    g_autoptr(GArray) files = images_open(path, TRUE);
    return files->len == 1 ? fcntl(g_array_index(files, int, 0), F_DUPFD_CLOEXEC, 0) : -1;
}

static bool has_memory_left(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < MAX_RESIDENT_KIB;
}

const struct module *modules_find(GPtrArray *modules, pid_t pid, const char *path, uint64_t inode)
{
    bool is_vdso = g_str_equal(path, VDSO);
    if (!is_vdso && (*path != '/' || !inode))
        return NULL;
    struct stat status;
    int file = is_vdso ? -1 : open_mapped_file(pid, path, inode, &status);
    if (file < 0)
        status = (struct stat){.st_ino = inode};
    struct module *module = find_known(modules, path, &status, file >= 0);
    if (!module && !is_vdso && file < 0)
        file = open_in_image(path);
    if (!module && (module = add_module(modules, path, &status)) && (is_vdso || file >= 0) &&
        has_memory_left())
        read_contents(module, is_vdso ? own_vdso() : elf_begin(file, ELF_C_READ, NULL));
    if (file >= 0)
        close(file);
    return module;
}

/* A mapping begins at the page that its segment begins in. */
uint64_t module_shift(const struct module *module, uint64_t file_offset, uint64_t size)
{
    for (guint i = 0; i < module->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(module->segments, GElf_Phdr, i);
        if (segment->p_offset < file_offset + size &&
            file_offset < segment->p_offset + segment->p_filesz)
            return segment->p_vaddr - segment->p_offset;
    }
    return 0;
}
