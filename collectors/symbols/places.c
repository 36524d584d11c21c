#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collectors/symbols/images.h"
#include "collectors/symbols/symbols.h"
#include "common/files.h"
#include "common/install.h"
#include "common/untraced.h"
#include "formats/frames.h"
#include "formats/script.h"

static FILE *open_scratch(void)
{
    int file = memfd_create("jobprof-symbols", MFD_CLOEXEC);
    return file < 0 ? NULL : fdopen(file, "r+");
}

/* If the standard streams were closed, the file may have that number already, and dup2 would leave
 * it to be closed at the exec. */
static bool hand_on(FILE *file, int number)
{
    return dup2(fileno(file), number) == number && fcntl(number, F_SETFD, 0) == 0;
}

/* libdw would ask a debuginfod server that the environment names, so the program gets an empty
 * one. */
static bool run_resolver(FILE *queries, FILE *answers)
{
    char path[PATH_MAX];
    install_locate_helper(PKGLIBEXECDIR "/jobprof-symbols", path);
    pid_t child = fork();
    if (child == 0) {
        if (hand_on(queries, STDIN_FILENO) && hand_on(answers, STDOUT_FILENO))
            untraced_exec((char *[]){path, (char *)images_spool(), NULL}, NULL);
        _exit(UNTRACED_NOT_STARTED);
    }
    int status = 0;
    if (child > 0)
        waitpid(child, &status, 0);
    return child > 0 && !(WIFEXITED(status) && WEXITSTATUS(status) == UNTRACED_NOT_STARTED);
}

FILE *symbols_look_up(const GArray *queries)
{
    g_autoptr(FILE) asked = open_scratch();
    g_autoptr(FILE) answers = open_scratch();
    if (!asked || !answers ||
        fwrite(queries->data, sizeof(struct symbol_query), queries->len, asked) != queries->len ||
        fseek(asked, 0, SEEK_SET) != 0 || !run_resolver(asked, answers))
        return NULL;
    rewind(answers);
    return g_steal_pointer(&answers);
}

struct places {
    GArray *queries;     /* struct symbol_query, by number */
    GHashTable *numbers; /* plus 1, by frame_key */
};

struct places *places_create(void)
{
    struct places *places = g_new(struct places, 1);
    places->queries = g_array_new(FALSE, FALSE, sizeof(struct symbol_query));
    places->numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return places;
}

void places_free(struct places *places)
{
    g_array_unref(places->queries);
    g_hash_table_unref(places->numbers);
    g_free(places);
}

/* Modules and call sites are numbered from 1, in the record's order. Code that was made at run time
 * has no module. */
static const struct module_file *file_of(const struct record *record, uint64_t frame)
{
    static const struct module_file none;
    uint64_t index = (frame >> FRAME_OFFSET_BITS) - 1;
    return index < record->modules->len
               ? &g_array_index(record->modules, struct record_module, index).file
               : &none;
}

/* A script may build a program anew between two runs. */
static char *frame_key(const struct record *record, uint64_t frame)
{
    const struct module_file *file = file_of(record, frame);
    uint64_t build = 0;
    memcpy(&build, file->build_id, sizeof build);
    return g_strdup_printf("%" G_GINT64_MODIFIER "x %" G_GINT64_MODIFIER "x %s",
                           frame_offset(frame), build, file->path);
}

struct symbol_query symbol_query_of(const struct record *record, uint64_t frame)
{
    struct symbol_query query = {*file_of(record, frame), {.offset = frame_offset(frame)}};
    const char *slash = strrchr(query.file.path, '/');
    g_strlcpy(query.place.module, slash ? slash + 1 : query.file.path, sizeof query.place.module);
    struct script_line line;
    if (script_line_of(&query.file, frame, &line)) {
        struct part_frame named = frame_of_script(&line);
        g_strlcpy(query.place.module, named.module, sizeof query.place.module);
        g_strlcpy(query.place.caller, named.function, sizeof query.place.caller);
        g_strlcpy(query.place.file, named.file, sizeof query.place.file);
        query.place.line = named.line;
    }
    return query;
}

static void add_frame(struct places *places, const struct record *record, uint64_t frame)
{
    g_autofree char *key = frame_key(record, frame);
    if (places->queries->len == MAX_PLACES || g_hash_table_contains(places->numbers, key))
        return;
    struct symbol_query query = symbol_query_of(record, frame);
    query.place.number = places->queries->len;
    g_array_append_val(places->queries, query);
    g_hash_table_insert(places->numbers, g_steal_pointer(&key),
                        GUINT_TO_POINTER(places->queries->len));
}

/* The call sites themselves come before their callers, in case the time runs out. */
void places_add(struct places *places, const struct record *record)
{
    for (uint32_t depth = 0; depth < STACK_DEPTH; depth++) {
        for (guint i = 0; i < record->call_sites->len; i++) {
            const struct record_call_site *call_site =
                &g_array_index(record->call_sites, struct record_call_site, i);
            if (depth < call_site->frame_count)
                add_frame(places, record, call_site->frames[depth]);
        }
    }
}

void places_describe(const struct places *places, const struct record *record, uint32_t number,
                     struct part_call_site *call_site)
{
    if (number - 1 >= record->call_sites->len)
        return;
    const struct record_call_site *found =
        &g_array_index(record->call_sites, struct record_call_site, number - 1);
    call_site->flags |= found->flags & CALL_SITE_OF_ONE_STACK;
    for (; call_site->place_count < MIN(found->frame_count, STACK_DEPTH);
         call_site->place_count++) {
        g_autofree char *key = frame_key(record, found->frames[call_site->place_count]);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places->numbers, key));
        if (!place)
            return;
        call_site->places[call_site->place_count] = place - 1;
    }
}

/* Returns how many of the places have been answered for. */
static guint write_answers(const struct places *places, struct part_writer *writer)
{
    g_autoptr(FILE) answers = symbols_look_up(places->queries);
    guint count = places->queries->len;
    if (!answers) {
        part_write_gap(writer, GAP_NO_RESOLVER, "");
        return 0;
    }
    guint answered = 0;
    for (struct part_place place; fread(&place, sizeof place, 1, answers) == 1;) {
        part_write(writer, PART_PLACE, &place, sizeof place);
        answered = place.number + 1;
    }
    if (answered < count)
        part_write_gap(writer, GAP_SLOW_SYMBOLS,
                       g_array_index(places->queries, struct symbol_query, answered).place.module);
    return answered;
}

void places_write(struct places *places, bool with_names, struct part_writer *writer)
{
    guint count = places->queries->len;
    for (guint i = count && with_names ? write_answers(places, writer) : 0; i < count; i++) {
        struct part_place *place = &g_array_index(places->queries, struct symbol_query, i).place;
        place->flags = place->caller[0] ? 0 : PLACE_NOT_LOOKED_UP;
        part_write(writer, PART_PLACE, place, sizeof *place);
    }
}
