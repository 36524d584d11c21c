#include "collectors/symbols/resolve.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <stdlib.h>

#include "collectors/symbols/names.h"

struct module {
    Dwfl *session;
    Dwfl_Module *contents; /* NULL if the file cannot be read */
};

struct resolver {
    GHashTable *modules; /* by path */
};

static void close_module(void *data)
{
    dwfl_end(((struct module *)data)->session);
    g_free(data);
}

struct resolver *resolver_create(void)
{
    struct resolver *resolver = g_new(struct resolver, 1);
    resolver->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_module);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    g_hash_table_unref(resolver->modules);
    g_free(resolver);
}

/* Each file is taken to be loaded at the addresses that it was linked for. */
static Dwfl_Module *open_module(struct resolver *resolver, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    struct module *module = g_hash_table_lookup(resolver->modules, path);
    if (module)
        return module->contents;
    module = g_new0(struct module, 1);
    g_hash_table_insert(resolver->modules, g_strdup(path), module);
    module->session = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? dwfl_begin(&callbacks) : NULL;
    if (!module->session)
        return NULL;
    module->contents = dwfl_report_elf(module->session, path, path, -1, 0, true);
    dwfl_report_end(module->session, NULL, NULL);
    return module->contents;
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

/* Without the ending that a compiler gives its copies, like ".constprop.0" or "._omp_fn.1". In a
 * stripped file the nearest symbol is another function's. */
static char *symbol_at(Dwfl_Module *module, struct part_place *place)
{
    GElf_Sym symbol;
    GElf_Off into = 0;
    const char *name =
        dwfl_module_addrinfo(module, place->offset, &into, &symbol, NULL, NULL, NULL);
    if (!name || !*name || into >= symbol.st_size)
        return NULL;
    place->into_symbol = (uint32_t)into;
    return g_strndup(name, 1 + strcspn(name + 1, ".@"));
}

/* clang writes no table of its units' addresses, which is all that libdw's own search reads. */
static Dwarf_Die *unit_at(Dwfl_Module *module, uint64_t offset, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, offset, bias);
    if (unit && dwarf_haspc(unit, offset - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));) {
        if (dwarf_haspc(unit, offset - *bias) > 0)
            return unit;
    }
    return NULL;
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

static bool is_function(Dwarf_Die *entry)
{
    return dwarf_tag(entry) == DW_TAG_subprogram || dwarf_tag(entry) == DW_TAG_inlined_subroutine;
}

/* Appends the functions that cover the address, the innermost first. A procedure of a Fortran
 * module, a contained one, a lambda or an OpenMP region lies in an entry that does not cover it, so
 * dwarf_getscopes misses it. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the source is nested */
static bool find_functions(Dwarf_Die *parent, Dwarf_Addr address, GArray *functions)
{
    Dwarf_Die entry;
    for (int end = dwarf_child(parent, &entry); !end; end = dwarf_siblingof(&entry, &entry)) {
        bool covers = dwarf_haspc(&entry, address) > 0;
        if (!find_functions(&entry, address, functions) && !covers)
            continue;
        if (covers && is_function(&entry))
            g_array_append_val(functions, entry);
        return true;
    }
    return false;
}

GArray *resolver_find(struct resolver *resolver, const struct symbol_query *query)
{
    struct part_place place = query->place;
    GArray *places = g_array_new(FALSE, FALSE, sizeof place);
    Dwfl_Module *module = open_module(resolver, query->file.path);
    if (!is_what_ran(module, &query->file)) {
        place.flags = PLACE_FILE_CHANGED;
        return g_array_append_val(places, place);
    }
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = unit_at(module, place.offset, &bias);
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    if (unit) {
        set_line_at(&place, unit, place.offset - bias);
        find_functions(unit, place.offset - bias, functions);
    }
    Dwarf_Die *function = (Dwarf_Die *)(void *)functions->data;
    guint left = functions->len;
    for (; left > 1 && dwarf_tag(function) == DW_TAG_inlined_subroutine; left--, function++) {
        set_caller(&place, text_of(function, DW_AT_linkage_name), text_of(function, DW_AT_name));
        g_array_append_val(places, place);
        set_line_of_call(&place, unit, function);
    }
    g_autofree char *symbol = symbol_at(module, &place);
    const char *name = left ? text_of(function, DW_AT_name) : NULL;
    set_caller(&place, symbol, name && !strchr(name, '.') ? name : NULL);
    return g_array_append_val(places, place);
}
