#include "collectors/samples/profile.h"

#include "collectors/samples/modules.h"
#include "collectors/symbols/names.h"
#include "common/files.h"

static void add_function(const struct profile *profile, uint64_t frame, GHashTable *seen,
                         GArray *functions)
{
    uint64_t number = frame >> FRAME_OFFSET_BITS;
    const struct module *module = number ? profile->modules->pdata[number - 1] : NULL;
    const struct span *span = module ? spans_find(module->functions, frame_offset(frame)) : NULL;
    if (!span || functions->len == MAX_SAMPLED_FUNCTIONS || !g_hash_table_add(seen, (void *)span))
        return;
    struct sampled_function function = {frame - frame_offset(frame) + span->start, span->size, ""};
    g_autofree char *stem = symbol_stem(span->name ? span->name : "");
    g_autofree char *name = demangled(stem);
    g_strlcpy(function.name, name ? name : stem, sizeof function.name);
    g_array_append_val(functions, function);
}

static GArray *list_functions(const struct profile *profile, const GPtrArray *stacks)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct sampled_function));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < stacks->len; i++) {
        const struct sampled_stack *stack = stacks->pdata[i];
        for (size_t depth = 0; depth + 1 < stack->depth; depth++)
            add_function(profile, stack->frames[depth], seen, functions);
    }
    return functions;
}

static int write_profile(FILE *stream, const void *data, struct error *err)
{
    (void)err;
    const struct profile *profile = data;
    g_autoptr(GPtrArray) stacks = stacks_sorted(profile->stacks);
    g_autoptr(GArray) functions = list_functions(profile, stacks);
    struct samples_head head = {SAMPLES_FORMAT, profile->modules->len, profile->programs->len,
                                functions->len, profile->sampling};
    fwrite(&head, sizeof head, 1, stream);
    for (guint i = 0; i < profile->modules->len; i++) {
        const struct module *module = profile->modules->pdata[i];
        struct sampled_module stored = {module->file, module->status.st_size,
                                        module->status.st_mtim.tv_sec,
                                        module->status.st_mtim.tv_nsec};
        fwrite(&stored, sizeof stored, 1, stream);
    }
    for (guint i = 0; i < profile->programs->len; i++)
        fwrite(&g_array_index(profile->programs, struct sampled_program, i),
               sizeof(struct sampled_program), 1, stream);
    for (guint i = 0; i < functions->len; i++)
        fwrite(&g_array_index(functions, struct sampled_function, i),
               sizeof(struct sampled_function), 1, stream);
    for (guint i = 0; i < stacks->len; i++)
        fwrite(stacks->pdata[i], stack_bytes(((struct sampled_stack *)stacks->pdata[i])->depth), 1,
               stream);
    return 0;
}

void profile_publish(const struct profile *profile, const char *step_spool)
{
    g_autofree char *path = g_build_filename(step_spool, SAMPLES_FILE, NULL);
    file_publish(path, write_profile, profile, &(struct error){""});
}
