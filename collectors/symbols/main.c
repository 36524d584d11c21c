/* jobprof-symbols [STEP_SPOOL]: functions, files and lines, from a program's own symbols or its
 * separate debug file. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/symbols/images.h"
#include "collectors/symbols/names.h"
#include "collectors/symbols/spans.h"
#include "collectors/symbols/symbols.h"
#include "common/untraced.h"

/* Entries of the debug information, by the addresses that they cover. */
struct entries {
    GArray *spans;
    GArray *all; /* Dwarf_Die, by a span's index */
};

/* libdw's own searches walk a whole table for each address. These are made when first needed. */
struct module {
    Dwfl *session;
    Dwfl_Module *contents; /* NULL if the file that ran cannot be read */
    GArray *symbols;       /* spans */
    struct entries *units;
    GHashTable *functions; /* struct entries, by their unit's addr */
};

static struct entries *entries_create(void)
{
    struct entries *entries = g_new(struct entries, 1);
    *entries = (struct entries){spans_create(), g_array_new(FALSE, FALSE, sizeof(Dwarf_Die))};
    return entries;
}

/* Code that the linker has dropped is left at address 0. */
static void entries_add(struct entries *entries, Dwarf_Die *entry)
{
    guint before = entries->spans->len;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
        if (start && start < end)
            spans_add(entries->spans, (struct span){start, end - start, NULL, entries->all->len});
    }
    if (entries->spans->len > before)
        g_array_append_vals(entries->all, entry, 1);
}

static Dwarf_Die *entries_find(const struct entries *entries, Dwarf_Addr address)
{
    const struct span *span = spans_find(entries->spans, address);
    return span ? &g_array_index(entries->all, Dwarf_Die, span->index) : NULL;
}

static void entries_free(void *data)
{
    struct entries *entries = data;
    g_array_unref(entries->spans);
    g_array_unref(entries->all);
    g_free(entries);
}

static void close_module(void *data)
{
    struct module *module = data;
    g_clear_pointer(&module->symbols, g_array_unref);
    g_clear_pointer(&module->units, entries_free);
    g_hash_table_unref(module->functions);
    dwfl_end(module->session);
    g_free(module);
}

static bool is_what_ran(Dwfl_Module *module, const struct module_file *file)
{
    const unsigned char *id = NULL;
    GElf_Addr address = 0;
    Dwarf_Addr bias = 0;
    if (!module || !dwfl_module_getelf(module, &bias))
        return false;
    int size = dwfl_module_build_id(module, &id, &address);
    if (size <= 0 || (size_t)size > sizeof file->build_id)
        return file->build_id_size == 0;
    return (uint32_t)size == file->build_id_size && memcmp(id, file->build_id, (size_t)size) == 0;
}

/* In a container's image, also by the build id. */
static int find_debug_file(Dwfl_Module *module, void **own, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word checksum, char **found)
{
    const unsigned char *id = NULL;
    int file = dwfl_standard_find_debuginfo(module, own, name, base, path, link, checksum, found);
    int size = file < 0 ? dwfl_module_build_id(module, &id, &(GElf_Addr){0}) : 0;
    /* With a link and no checksum, a debug file asks for the one that it shares with others. */
    if (size <= 0 || (link && !checksum))
        return file;
    g_autoptr(GString) wanted = g_string_new("/usr/lib/debug/.build-id/");
    for (int i = 0; i < size; i++)
        g_string_append_printf(wanted, i ? "%02x" : "%02x/", id[i]);
    g_autoptr(GArray) files = images_open(g_string_append(wanted, ".debug")->str, FALSE);
    return files->len ? fcntl(g_array_index(files, int, 0), F_DUPFD_CLOEXEC, 0) : -1;
}

/* It is taken to be loaded at the addresses that it was linked for. With a descriptor of -1 it is
 * opened by its path. Leaves the module without contents unless the file is the one that ran. */
static void try_file(struct module *module, const struct module_file *file, int descriptor)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
    dwfl_end(module->session);
    module->session = dwfl_begin(&callbacks);
    if (!module->session)
        return;
    Dwfl_Module *contents =
        dwfl_report_elf(module->session, file->path, file->path, descriptor, 0, true);
    dwfl_report_end(module->session, NULL, NULL);
    module->contents = is_what_ran(contents, file) ? contents : NULL;
}

/* The node and each container may have another file at one path. */
static struct module *open_module(GHashTable *modules, const struct module_file *file)
{
    g_autofree char *id =
        g_base64_encode(file->build_id, MIN(file->build_id_size, sizeof file->build_id));
    g_autofree char *key = g_strconcat(id, " ", file->path, NULL);
    struct module *module = g_hash_table_lookup(modules, key);
    if (module)
        return module;
    module = g_new0(struct module, 1);
    module->functions = g_hash_table_new_full(NULL, NULL, NULL, entries_free);
    g_hash_table_insert(modules, g_steal_pointer(&key), module);
    if (g_file_test(file->path, G_FILE_TEST_IS_REGULAR))
        try_file(module, file, -1);
    if (module->contents)
        return module;
    /* Without a build id, only the path can tell. */
    g_autoptr(GArray) files = images_open(file->path, !file->build_id_size);
    bool can_tell = file->build_id_size || files->len == 1;
    for (guint i = 0; can_tell && !module->contents && i < files->len; i++)
        try_file(module, file, fcntl(g_array_index(files, int, i), F_DUPFD_CLOEXEC, 0));
    return module;
}

static char *symbol_at(struct module *module, struct part_place *place)
{
    if (!module->symbols) {
        module->symbols = spans_create();
        for (int i = dwfl_module_getsymtab(module->contents) - 1; i > 0; i--) {
            GElf_Sym symbol;
            GElf_Addr address = 0;
            const char *name =
                dwfl_module_getsym_info(module->contents, i, &symbol, &address, NULL, NULL, NULL);
            spans_add_symbol(module->symbols, &symbol, address, name);
        }
        spans_sort(module->symbols);
    }
    const struct span *span = spans_find(module->symbols, place->offset);
    if (!span)
        return NULL;
    place->into_symbol = (uint32_t)(place->offset - span->start);
    return symbol_stem(span->name);
}

/* clang writes no table of its units' addresses, which is all that libdw's own search reads. */
static Dwarf_Die *unit_at(struct module *module, uint64_t offset, Dwarf_Addr *bias)
{
    if (!dwfl_module_getdwarf(module->contents, bias))
        return NULL;
    Dwarf_Die *unit = dwfl_module_addrdie(module->contents, offset, bias);
    if (unit && dwarf_haspc(unit, offset - *bias) > 0)
        return unit;
    if (!module->units) {
        module->units = entries_create();
        for (unit = NULL; (unit = dwfl_module_nextcu(module->contents, unit, bias));)
            entries_add(module->units, unit);
        spans_sort(module->units->spans);
    }
    return entries_find(module->units, offset - *bias);
}

static const char *text_of(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr_integrate(entry, attribute, &value));
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(entry, attribute, &value), &number);
    return number;
}

static void set_caller(struct part_place *place, const char *symbol, const char *plain_name)
{
    /* A C function may look like one of Fortran's. */
    g_autofree char *name = symbol && g_strcmp0(symbol, plain_name) != 0 ? demangled(symbol) : NULL;
    const char *known = name ? name : plain_name ? plain_name : symbol;
    g_strlcpy(place->caller, known ? known : "", sizeof place->caller);
}

/* Of a long path, the end says the most. */
static void set_line(struct part_place *place, const char *path, Dwarf_Word line)
{
    size_t length = path && line ? strlen(path) : 0;
    size_t excess = length - MIN(length, sizeof place->file - 1);
    g_strlcpy(place->file, length ? path + excess : "", sizeof place->file);
    place->line = length ? (uint32_t)line : 0;
}

static void set_line_at(struct part_place *place, Dwarf_Die *unit, Dwarf_Addr address)
{
    int number = 0;
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    if (line && dwarf_lineno(line, &number) == 0)
        set_line(place, dwarf_linesrc(line, NULL, NULL), (Dwarf_Word)MAX(number, 0));
}

static void set_line_of_call(struct part_place *place, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(unit, &files, NULL);
    set_line(place, dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL),
             number_of(inlined, DW_AT_call_line));
}

/* A procedure of a Fortran module, a contained one, a lambda or an OpenMP region lies in an entry
 * that does not cover it, so dwarf_getscopes misses it. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the source is nested */
static void list_functions(Dwarf_Die *parent, struct entries *functions)
{
    Dwarf_Die entry;
    for (int end = dwarf_child(parent, &entry); !end; end = dwarf_siblingof(&entry, &entry)) {
        if (dwarf_tag(&entry) == DW_TAG_subprogram)
            entries_add(functions, &entry);
        if (dwarf_tag(&entry) != DW_TAG_inlined_subroutine)
            list_functions(&entry, functions);
    }
}

static Dwarf_Die *function_at(struct module *module, Dwarf_Die *unit, Dwarf_Addr address)
{
    struct entries *functions = g_hash_table_lookup(module->functions, unit->addr);
    if (!functions) {
        functions = entries_create();
        list_functions(unit, functions);
        spans_sort(functions->spans);
        g_hash_table_insert(module->functions, unit->addr, functions);
    }
    return entries_find(functions, address);
}

/* Appends the inlined functions that cover the address, the innermost first. */
/* NOLINTNEXTLINE(misc-no-recursion): as above */
static bool find_inlined(Dwarf_Die *parent, Dwarf_Addr address, GArray *functions)
{
    Dwarf_Die entry;
    for (int end = dwarf_child(parent, &entry); !end; end = dwarf_siblingof(&entry, &entry)) {
        bool is_inlined = dwarf_tag(&entry) == DW_TAG_inlined_subroutine;
        if (!is_inlined && dwarf_tag(&entry) != DW_TAG_lexical_block)
            continue;
        bool covers = dwarf_haspc(&entry, address) > 0;
        if ((is_inlined && !covers) || (!find_inlined(&entry, address, functions) && !covers))
            continue;
        if (is_inlined)
            g_array_append_val(functions, entry);
        return true;
    }
    return false;
}

#ifdef __x86_64__
/* Without optimization a function keeps all its variables in its frame, and saves no register from
 * r12 on. So one instruction in a few names a place below rbp. */
static bool looks_unoptimized(const uint8_t *code, size_t size)
{
    static const uint8_t landing[] = {0xf3, 0x0f, 0x1e, 0xfa};
    static const uint8_t prologue[] = {0x55, 0x48, 0x89, 0xe5};
    size_t start =
        size > sizeof landing && memcmp(code, landing, sizeof landing) == 0 ? sizeof landing : 0;
    if (size < 32 || memcmp(code + start, prologue, sizeof prologue) != 0 ||
        code[start + sizeof prologue] == 0x41)
        return false;
    size_t accesses = 0;
    for (size_t i = 0; i + 2 < size; i++) {
        bool is_move = code[i] == 0x89 || code[i] == 0x8b || code[i] == 0x10 || code[i] == 0x11;
        accesses += is_move && ((code[i + 1] & 0xc7) == 0x45 || (code[i + 1] & 0xc7) == 0x85);
    }
    return accesses * 20 >= size;
}
#else
static bool looks_unoptimized(const uint8_t *code G_GNUC_UNUSED, size_t size G_GNUC_UNUSED)
{
    return false;
}
#endif

/* GCC lists its options in the debug information. Else the function's code has to tell. */
static bool is_unoptimized(struct module *module, Dwarf_Die *unit, uint64_t offset)
{
    const char *producer = unit ? text_of(unit, DW_AT_producer) : NULL;
    if (producer && g_str_has_prefix(producer, "GNU ") && strstr(producer, " -")) {
        const char *level = g_strrstr(producer, " -O");
        return !level || level[strlen(" -O")] == '0';
    }
    const struct span *span = spans_find(module->symbols, offset);
    Dwarf_Addr start = span ? span->start : 0;
    Elf_Scn *section =
        span ? dwfl_module_address_section(module->contents, &start, &(Dwarf_Addr){0}) : NULL;
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    return data && data->d_buf && start < data->d_size && span->size <= data->d_size - start &&
           looks_unoptimized((const uint8_t *)data->d_buf + start, span->size);
}

/* The query's struct part_place with all that is known filled in, and after it one for each
 * function that it was inlined into. */
static GArray *find_places(GHashTable *modules, const struct symbol_query *query)
{
    struct part_place place = query->place;
    GArray *places = g_array_new(FALSE, FALSE, sizeof place);
    /* A script's comes with its names. */
    if (place.caller[0])
        return g_array_append_val(places, place);
    struct module *module = open_module(modules, &query->file);
    place.flags = 0;
    if (!module->contents) {
        place.flags = PLACE_FILE_CHANGED;
        return g_array_append_val(places, place);
    }
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = unit_at(module, place.offset, &bias);
    Dwarf_Die *function = unit ? function_at(module, unit, place.offset - bias) : NULL;
    g_autoptr(GArray) inlined = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    if (unit)
        set_line_at(&place, unit, place.offset - bias);
    if (function)
        find_inlined(function, place.offset - bias, inlined);
    for (guint i = 0; i < inlined->len; i++) {
        Dwarf_Die *entry = &g_array_index(inlined, Dwarf_Die, i);
        set_caller(&place, text_of(entry, DW_AT_linkage_name), text_of(entry, DW_AT_name));
        g_array_append_val(places, place);
        set_line_of_call(&place, unit, entry);
    }
    g_autofree char *symbol = symbol_at(module, &place);
    if ((query->place.flags & PLACE_UNOPTIMIZED) && is_unoptimized(module, unit, place.offset))
        place.flags = PLACE_UNOPTIMIZED;
    const char *name = function ? text_of(function, DW_AT_name) : NULL;
    set_caller(&place, symbol, name && !strchr(name, '.') ? name : NULL);
    return g_array_append_val(places, place);
}

int main(int argc, char **argv)
{
    untraced_begin();
    struct symbol_query query;
    if (isatty(STDIN_FILENO)) {
        fputs("jobprof-symbols is run by jobprof, not by hand\n", stderr);
        return EXIT_FAILURE;
    }
    images_set_spool(argc > 1 ? argv[1] : NULL);
    alarm(SYMBOLS_SECONDS);
    g_autoptr(GHashTable) modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                          close_module); /* by build id and path */
    while (fread(&query, sizeof query, 1, stdin) == 1) {
        TERMINATE(query.file.path);
        g_autoptr(GArray) places = find_places(modules, &query);
        fwrite(places->data, sizeof query.place, places->len, stdout);
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}
