#include <sys/stat.h>

#include "collectors/samples/samples.h"
#include "collectors/symbols/spans.h"
#include "collectors/symbols/symbols.h"
#include "common/common.h"
#include "common/files.h"
#include "formats/frames.h"
#include "formats/script.h"

/* Only the hottest addresses are looked up. The sampler's file holds a bounded number of stacks,
 * so those past this many have under 0.005% of the samples each. */
#define MAX_LOOKED_UP 20000

struct address {
    uint64_t frame;
    uint64_t samples;
    GArray *functions; /* guint: its frames, the innermost first */
};

struct naming {
    const struct samples_file *file;
    GArray *functions;     /* spans of frames */
    GHashTable *addresses; /* struct address */
    GPtrArray *frames;
    GHashTable *indices; /* plus 1, by frame */
};

static guint hash_frame(const void *data)
{
    const struct part_frame *frame = data;
    return g_str_hash(frame->function) + frame->line;
}

static gboolean is_same_frame(const void *first, const void *second)
{
    const struct part_frame *one = first;
    const struct part_frame *other = second;
    return one->flags == other->flags && one->line == other->line &&
           g_str_equal(one->function, other->function) && g_str_equal(one->module, other->module) &&
           g_str_equal(one->file, other->file);
}

static guint index_of(struct naming *naming, const struct part_frame *frame)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(naming->indices, frame));
    if (number)
        return number - 1;
    struct part_frame *copy = g_new(struct part_frame, 1);
    *copy = *frame;
    g_ptr_array_add(naming->frames, copy);
    g_hash_table_insert(naming->indices, copy, GUINT_TO_POINTER(naming->frames->len));
    return naming->frames->len - 1;
}

static guint index_of_mark(struct naming *naming, uint32_t flags, const char *name)
{
    struct part_frame frame = {.flags = flags};
    g_strlcpy(frame.function, name, sizeof frame.function);
    return index_of(naming, &frame);
}

static const struct module_file *module_of(const struct naming *naming, uint64_t frame)
{
    uint64_t index = (frame >> FRAME_OFFSET_BITS) - 1;
    return index < naming->file->head.module_count ? &naming->file->modules[index].file : NULL;
}

/* What the sampler has read in the file itself. */
static struct part_frame frame_by_symbol(const struct naming *naming, uint64_t address)
{
    struct part_frame frame = {.function = "[unknown]"};
    const struct module_file *module = module_of(naming, address);
    struct script_line line;
    if (!module)
        return frame;
    if (script_line_of(module, address, &line))
        return frame_of_script(&line);
    const char *slash = strrchr(module->path, '/');
    g_strlcpy(frame.module, slash ? slash + 1 : module->path, sizeof frame.module);
    /* What Python's extensions have after their names, like ".cpython-311-x86_64-linux-gnu.so". */
    char *tag = strstr(frame.module, ".cpython-");
    if (tag)
        g_strlcpy(tag, ".so", sizeof ".so");
    const struct span *span = spans_find(naming->functions, address);
    if (span && span->name[0]) {
        g_strlcpy(frame.function, span->name, sizeof frame.function);
        return frame;
    }
    frame.flags = FRAME_UNNAMED;
    if (span)
        g_snprintf(frame.function, sizeof frame.function, "%s+0x%" G_GINT64_MODIFIER "x",
                   frame.module, frame_offset(span->start));
    else
        g_snprintf(frame.function, sizeof frame.function, slash ? "[%s]" : "%s", frame.module);
    return frame;
}

/* An intrinsic, or std::vector's operator[], is no hot spot: the line that uses it is. */
static bool is_of_compiler(const char *file)
{
    return g_str_has_prefix(file, "/usr/include/") || strstr(file, "/include/c++/") ||
           strstr(file, "/lib/gcc/") || strstr(file, "/lib64/gcc/") || strstr(file, "/lib/clang/");
}

/* The last of the places is in the function that the others were inlined into. */
static void name_address(struct naming *naming, struct address *address,
                         const struct part_place *places, size_t count)
{
    address->functions = g_array_new(FALSE, FALSE, sizeof(guint));
    for (size_t i = 0; i < count; i++) {
        const struct part_place *place = &places[i];
        bool is_inlined = i + 1 < count;
        if (is_inlined && (!place->caller[0] || is_of_compiler(place->file)))
            continue;
        struct part_frame frame = frame_by_symbol(naming, address->frame);
        if (place->caller[0]) {
            g_strlcpy(frame.function, place->caller, sizeof frame.function);
            frame.flags = is_inlined ? FRAME_INLINED : 0;
        }
        if (!(frame.flags & FRAME_OF_SCRIPT)) {
            const struct module_file *module = module_of(naming, address->frame);
            g_strlcpy(frame.file, place->file, sizeof frame.file);
            frame.line = place->line;
            frame.flags |= module && is_package_file(module->path) ? FRAME_OF_PACKAGE : 0;
        }
        if (place->flags & PLACE_FILE_CHANGED && *module_of(naming, address->frame)->path == '/')
            frame.flags |= FRAME_UNREADABLE;
        frame.flags |= place->flags & PLACE_UNOPTIMIZED ? FRAME_UNOPTIMIZED : 0;
        frame.flags |= is_of_compiler(place->file) ? FRAME_OF_HEADER : 0;
        guint index = index_of(naming, &frame);
        g_array_append_val(address->functions, index);
    }
}

static void free_address(void *data)
{
    struct address *address = data;
    g_clear_pointer(&address->functions, g_array_unref);
    g_free(address);
}

static int compare_heat(const void *first, const void *second)
{
    const struct address *one = *(struct address *const *)first;
    const struct address *other = *(struct address *const *)second;
    return one->samples != other->samples ? COMPARE(other->samples, one->samples)
                                          : COMPARE(one->frame, other->frame);
}

/* Nobody has asked for light samples, so they do not wait for the system's debug information. */
static bool is_worth_looking_up(const struct naming *naming, uint64_t frame)
{
    const struct module_file *module = module_of(naming, frame);
    if (!module || *module->path != '/')
        return false;
    if (!(naming->file->head.sampling.flags & SAMPLING_IS_LIGHT))
        return true;
    return !g_str_has_prefix(module->path, "/usr/lib") && !g_str_has_prefix(module->path, "/lib") &&
           !strstr(module->path, "/lib/jobprof/") && !is_package_file(module->path);
}

/* Returns those that are to be looked up. */
static GPtrArray *list_addresses(struct naming *naming)
{
    GPtrArray *hottest = g_ptr_array_new();
    for (guint i = 0; i < naming->file->stacks->len; i++) {
        const struct sampled_stack *stack = naming->file->stacks->pdata[i];
        for (size_t depth = 0; depth + 1 < stack->depth; depth++) {
            struct address *address = g_hash_table_lookup(naming->addresses, &stack->frames[depth]);
            if (!address) {
                address = g_new0(struct address, 1);
                address->frame = stack->frames[depth];
                g_hash_table_add(naming->addresses, address);
                if (is_worth_looking_up(naming, address->frame))
                    g_ptr_array_add(hottest, address);
            }
            address->samples += stack->samples;
        }
    }
    g_ptr_array_sort(hottest, compare_heat);
    return hottest;
}

/* Returns how many of the addresses have been answered for. */
static guint take_answers(struct naming *naming, const GPtrArray *asked, FILE *answers)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(struct part_place));
    guint answered = 0;
    for (bool has_more = true; has_more && answered < asked->len;) {
        struct part_place place;
        has_more = fread(&place, sizeof place, 1, answers) == 1;
        if (places->len && (!has_more || place.number != answered)) {
            name_address(naming, asked->pdata[answered++], (void *)places->data, places->len);
            g_array_set_size(places, 0);
        }
        if (has_more)
            g_array_append_val(places, place);
    }
    return answered;
}

static uint32_t look_up(struct naming *naming, guint most)
{
    g_autoptr(GPtrArray) hottest = list_addresses(naming);
    g_autoptr(GArray) queries = g_array_new(FALSE, FALSE, sizeof(struct symbol_query));
    for (guint i = 0; i < MIN(hottest->len, most); i++) {
        uint64_t frame = ((const struct address *)hottest->pdata[i])->frame;
        struct symbol_query query = {
            *module_of(naming, frame),
            {.number = i, .flags = PLACE_UNOPTIMIZED, .offset = frame_offset(frame)}};
        g_array_append_val(queries, query);
    }
    if (queries->len == 0)
        return 0;
    g_autoptr(FILE) answers = symbols_look_up(queries);
    if (!answers)
        return SAMPLING_NO_RESOLVER;
    return take_answers(naming, hottest, answers) < queries->len ? SAMPLING_SLOW_RESOLVER : 0;
}

/* jobprof-symbols tells by the build id. Given one that no file has, it reads nothing. */
static void mark_if_changed(struct sampled_module *module)
{
    struct stat status;
    if (*module->file.path == '/' && module->file.build_id_size == 0 &&
        stat(module->file.path, &status) == 0 &&
        (status.st_size != module->bytes || status.st_mtim.tv_sec != module->modified_s ||
         status.st_mtim.tv_nsec != module->modified_ns))
        module->file.build_id_size = sizeof module->file.build_id;
}

struct naming *naming_create(struct samples_file *file, bool with_lines)
{
    struct naming *naming = g_new(struct naming, 1);
    *naming = (struct naming){
        file, spans_create(),
        g_hash_table_new_full(g_int64_hash, g_int64_equal, free_address, NULL),
        g_ptr_array_new_with_free_func(g_free), g_hash_table_new(hash_frame, is_same_frame)};
    for (uint32_t i = 0; i < file->head.function_count; i++) {
        const struct sampled_function *function = &file->functions[i];
        spans_add(naming->functions,
                  (struct span){function->first_frame, function->size, function->name, 0});
    }
    spans_sort(naming->functions);
    for (uint32_t i = 0; i < file->head.module_count; i++)
        mark_if_changed(&file->modules[i]);
    file->head.sampling.flags |= look_up(naming, with_lines ? MAX_LOOKED_UP : 0);
    return naming;
}

static const struct part_frame *frame_in(const struct naming *naming,
                                         const struct sampled_stack *named, size_t depth)
{
    return naming->frames->pdata[named->frames[depth]];
}

/* pip gives an installed program such a file, which only calls the package. */
static bool is_entry_point(const struct part_frame *frame)
{
    return strstr(frame->file, "/bin/") && !g_str_has_suffix(frame->file, ".py") &&
           g_str_equal(frame->function, "<module>");
}

/* Below a script, native code without lines is some library's, and its time is that of the line
 * that has called it. If the user has written none of the script, the program is installed, and its
 * packages are taken for the user's own. */
static void tell_packages_from_program(struct naming *naming, struct sampled_stack *named,
                                       bool is_cut)
{
    size_t script_end = 0;
    bool is_installed = !is_cut;
    for (size_t depth = 0; depth < named->depth; depth++) {
        const struct part_frame *frame = frame_in(naming, named, depth);
        if (!(frame->flags & FRAME_OF_SCRIPT))
            continue;
        script_end = depth + 1;
        is_installed &= (frame->flags & FRAME_OF_PACKAGE) || is_entry_point(frame);
    }
    for (size_t depth = 0; depth < script_end; depth++) {
        struct part_frame frame = *frame_in(naming, named, depth);
        if (!(frame.flags & (FRAME_OF_SCRIPT | FRAME_MARKS)) && !frame.line)
            frame.flags |= FRAME_OF_PACKAGE;
        else if (is_installed && (frame.flags & FRAME_OF_SCRIPT) &&
                 strstr(frame.file, "-packages/"))
            frame.flags &= ~(uint32_t)FRAME_OF_PACKAGE;
        if (frame.flags != frame_in(naming, named, depth)->flags)
            named->frames[depth] = index_of(naming, &frame);
    }
}

void naming_translate(struct naming *naming, const struct sampled_stack *sampled,
                      struct sampled_stack *named)
{
    const size_t most_depth = MAX_SAMPLE_DEPTH - 2;
    bool is_cut = sampled->flags & STACK_CUT;
    named->depth = 0;
    if (sampled->flags & STACK_IN_KERNEL)
        named->frames[named->depth++] = index_of_mark(naming, FRAME_KERNEL, "[kernel]");
    else if (sampled->flags & STACK_AWAITS_GIL)
        named->frames[named->depth++] =
            index_of_mark(naming, FRAME_AWAITS_GIL | FRAME_OF_PACKAGE, "[waiting for the GIL]");
    for (size_t depth = 0; depth + 1 < sampled->depth; depth++) {
        struct address *address = g_hash_table_lookup(naming->addresses, &sampled->frames[depth]);
        if (!address->functions)
            name_address(naming, address, &(struct part_place){0}, 1);
        for (guint i = 0; i < address->functions->len; i++) {
            is_cut |= named->depth == most_depth;

            if (named->depth < most_depth)
                named->frames[named->depth++] = g_array_index(address->functions, guint, i);
        }
    }
    tell_packages_from_program(naming, named, is_cut);
    if (named->depth == 0)
        named->frames[named->depth++] = index_of_mark(naming, 0, "[unknown]");
    if (is_cut)
        named->frames[named->depth++] = index_of_mark(naming, FRAME_CUT, "[cut]");
    uint64_t program = sampled->frames[sampled->depth - 1];
    const char *name =
        program < naming->file->head.program_count ? naming->file->programs[program].name : "";
    named->frames[named->depth++] = index_of_mark(naming, FRAME_PROGRAM, *name ? name : "[other]");
}

const GPtrArray *naming_frames(const struct naming *naming)
{
    return naming->frames;
}

void naming_free(struct naming *naming)
{
    g_array_unref(naming->functions);
    g_hash_table_unref(naming->addresses);
    g_hash_table_unref(naming->indices);
    g_ptr_array_unref(naming->frames);
    g_free(naming);
}
