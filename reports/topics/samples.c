/* CPU time by kind of code, by function and by line, and the flame graph. */
#include "reports/topics/samples.h"

#include <string.h>

#include "common/text.h"
#include "reports/charts.h"
#include "reports/words.h"

#define FUNCTIONS_IN_TEXT 10
#define LINES_IN_TEXT 5
#define CALLERS_IN_TEXT 5

#define NAME_COLUMNS 38
#define WHERE_COLUMNS 18
#define LINE_COLUMNS 27
#define LINE_NAME_COLUMNS (NAME_COLUMNS + WHERE_COLUMNS - LINE_COLUMNS)
#define END_COLUMNS 10

/* With fewer, chance moves a share by over 3 points. */
#define ENOUGH_SAMPLES 1000

/* Light samples begin late, which in a shorter run moves a share by over 5 points. */
#define SHORT_RUN_S 10

#define TIME_MEANING "CPU time, summed over processes and threads."
#define OWN_MEANING "Of the samples, those in its own instructions, system calls and page faults."

static const struct term kinds[] = {
    {"program", "The program", "Its own code, and its libraries that are of no other kind."},
    {"mpi", "MPI", "The MPI library and all that it calls. It spins while it waits."},
    {"openmp", "OpenMP runtime", "Mostly threads that spin while they wait for the others."},
    {"blas", "BLAS and LAPACK", "Libraries for linear algebra."},
    {"gpu", "GPU runtime", "The GPU's driver, mostly spinning while it waits for the GPU."},
    {"interpreter", "Interpreter",
     "Python or its like, where the script's functions are not known."},
    {"package", "Packages", "The libraries that a script uses, such as NumPy or Python's own."},
    {"distributed", "torch.distributed", "Mostly ranks that wait for each other."},
    {"system", "System libraries", "The C, C++, Fortran and maths libraries."},
    {"kernel", "Kernel", "System calls and page faults."},
    {0},
};

const char *kind_words(const char *kind)
{
    return term_for(kinds, kind).words;
}

static struct label kind_colour(const char *kind)
{
    return label_of("in-%s", term_for(kinds, kind).meaning ? kind : "other");
}

static char *without_arguments(const char *name)
{
    GString *rest = g_string_new(NULL);
    int depth = 0;
    for (const char *next = name; *next; next++) {
        bool is_operator = g_str_has_suffix(rest->str, "operator") && depth == 0;
        if (is_operator && *next == '<')
            return g_string_free(g_string_append(rest, next), FALSE);
        depth -= *next == '>' && depth > 0;
        if (depth == 0)
            g_string_append_c(rest, *next);
        depth += *next == '<';
    }
    return g_string_free(rest, FALSE);
}

char *function_fitted(const char *name, int columns)
{
    g_autofree char *whole = text_printable(name);
    g_autofree char *shorter = without_arguments(whole);
    if (text_columns(whole) <= columns)
        return g_steal_pointer(&whole);
    const char *rest = shorter;
    const char *fitting = text_end(shorter, columns);
    while (rest < fitting && strstr(rest, "::"))
        rest = strstr(rest, "::") + strlen("::");
    if (rest >= fitting)
        return g_strdup(rest);
    /* An offset, or what tells one kernel from the next, is at the end. */
    g_autofree char *start = text_fitted(rest, columns - END_COLUMNS);
    return g_strconcat(start, text_end(rest, END_COLUMNS), NULL);
}

/* The mark follows the name, in the text too. */
static json_t *fitted_cell(json_t *cell, int columns, const char *mark, bool is_in_text)
{
    if (is_in_text) {
        g_autofree char *name = function_fitted(text_at(cell, "text"), columns - (int)strlen(mark));
        g_autofree char *in_text = g_strconcat(name, mark, NULL);
        with_text(cell, "short", in_text);
    }
    return with_text(cell, "aside", *mark ? mark + 1 : NULL);
}

static json_t *function_cell(const json_t *row)
{
    return marked(text_cell("%s", text_at(row, "function")), CODE);
}

static json_t *line_cell(const json_t *row)
{
    g_autofree char *file = g_path_get_basename(text_at(row, "file"));
    if (!*text_at(row, "file"))
        return text_cell("%s", "");
    return with_text(text_cell("%s:%s", file, worded_in(AS_NUMBER, row, "line").text), "meaning",
                     text_at(row, "file"));
}

/* In the text, a long name does without its version. */
static json_t *module_cell(const char *module)
{
    const char *ending = strlen(module) > WHERE_COLUMNS ? strstr(module, ".so") : NULL;
    g_autofree char *in_text = ending ? g_strndup(module, (gsize)(ending - module)) : NULL;
    return with_text(text_cell("%s", module), "short", in_text);
}

static void add_kinds(json_t *blocks, const json_t *by_kind)
{
    add_paragraph(blocks, CAPTION | APART, "CPU time by kind of code");
    json_t *bars = add_bars(blocks, 0, 1);
    for (size_t i = 0; i < MIN(rows_in(by_kind), G_N_ELEMENTS(kinds)); i++) {
        const json_t *row = json_array_get(by_kind, i);
        struct term kind = term_for(kinds, text_at(row, "kind"));
        double share = fmin(or_zero(figure_at(row, "share")), 1);
        struct label in_text = label_of("%9s%6s", worded_in(AS_SECONDS, row, "time_s").text,
                                        worded(AS_SHARE, share).text);
        marked(add_bar(bars, term_cell(kind.words, kind.meaning), kind_colour(kind.name).text,
                       share, with_text(figure_cell(AS_FINE_SHARE, share), "short", in_text.text)),
               share < VISIBLE_SHARE ? PAGE_ONLY : 0);
    }
}

static void add_functions(json_t *blocks, const json_t *functions)
{
    static const struct column columns[] = {
        {"Hottest functions", .width = NAME_COLUMNS},
        {"In", .width = WHERE_COLUMNS},
        {.title = "Hottest line"},
        {"Time", "time_s", AS_SECONDS, 9, .meaning = TIME_MEANING},
        {"Self", "share", AS_FINE_SHARE, 7, .meaning = OWN_MEANING, .bar = "compute"},
        {"Total", "total_share", AS_FINE_SHARE, 7, .meaning = "With the functions that it calls.",
         .bar = "compute"},
        {0},
    };
    struct table table = add_table(blocks, 0, columns);
    for (size_t i = 0; i < rows_in(functions); i++) {
        const json_t *row = json_array_get(functions, i);
        bool is_in_text = !i || (i < FUNCTIONS_IN_TEXT && figure_at(row, "share") >= VISIBLE_SHARE);
        const char *mark = is_set(row, "inlined") ? " (inlined)" : "";
        if (g_str_equal(text_at(row, "kind"), "kernel") && *text_at(row, "module"))
            mark = " (in the kernel)";
        add_row(table, is_in_text ? 0 : PAGE_ONLY, row,
                CELLS(fitted_cell(function_cell(row), NAME_COLUMNS, mark, is_in_text),
                      module_cell(text_at(row, "module")), line_cell(row)));
    }
}

static void add_lines(json_t *blocks, const json_t *lines)
{
    static const struct column columns[] = {
        {"Hottest lines", .width = LINE_COLUMNS},
        {"In", .width = LINE_NAME_COLUMNS},
        {"Of", .key = "module"},
        {"Time", "time_s", AS_SECONDS, 9, .meaning = TIME_MEANING},
        {"Self", "share", AS_FINE_SHARE, 7, .meaning = OWN_MEANING, .bar = "compute"},
        {0},
    };
    struct table table = add_table(blocks, 0, columns);
    for (size_t i = 0; i < rows_in(lines); i++) {
        const json_t *row = json_array_get(lines, i);
        bool is_in_text = i < LINES_IN_TEXT && figure_at(row, "share") >= VISIBLE_SHARE;
        add_row(table, is_in_text ? 0 : PAGE_ONLY, row,
                CELLS(fitted_cell(line_cell(row), LINE_COLUMNS, "", is_in_text),
                      fitted_cell(function_cell(row), LINE_NAME_COLUMNS, "", is_in_text)));
    }
}

static void add_callers(json_t *blocks, const json_t *callers, unsigned marks)
{
    static const struct column columns[] = {
        {"CPU time by your functions", .width = NAME_COLUMNS},
        {"Hottest line", .width = 22},
        {"Time", "time_s", AS_SECONDS, 9, .meaning = TIME_MEANING},
        {"Share", "share", AS_SHARE, 6, .bar = "compute",
         .meaning = "With the system's and the maths libraries that it calls, but without MPI and "
                    "OpenMP."},
        {0},
    };
    struct table table = add_table(blocks, marks, columns);
    for (size_t i = 0; i < rows_in(callers); i++) {
        const json_t *row = json_array_get(callers, i);
        bool is_in_text = i < CALLERS_IN_TEXT && figure_at(row, "share") >= VISIBLE_SHARE;
        json_t *name = *text_at(row, "function")
                           ? function_cell(row)
                           : text_cell("(%s)", kind_words(text_at(row, "kind")));
        /* A function's own lines are no help if its time is in what it calls. */
        bool has_line =
            is_set(row, "script") || 2 * figure_at(row, "own_share") >= figure_at(row, "share");
        add_row(table, is_in_text ? 0 : PAGE_ONLY, row,
                CELLS(fitted_cell(name, NAME_COLUMNS, "", is_in_text),
                      has_line
                          ? line_cell(row)
                          : text_cell("%s", has_number(row, "own_share") ? "in libraries" : "")));
    }
}

static void add_differences(json_t *blocks, const json_t *differences)
{
    static const struct column columns[] = {
        {"Ranks that differ", "rank_set", AS_TEXT, .width = 18},
        {"On", "node", AS_TEXT, .width = 10},
        {"Function", "function", AS_CODE, .width = 30},
        {"Theirs", "share", AS_SHARE, 8,
         .meaning = "The share of their time in it, with the libraries that it calls."},
        {"Others'", "others_share", AS_SHARE, .width = 8},
        {0},
    };
    add_list(blocks, columns, differences, CALLERS_IN_TEXT);
}

static void add_libraries(json_t *blocks, const json_t *libraries)
{
    static const struct column columns[] = {
        {"Program or library", .key = "module", .unit = AS_CODE},
        {"Time", "time_s", AS_SECONDS, .meaning = TIME_MEANING},
        {"Self", "share", AS_FINE_SHARE, .meaning = OWN_MEANING, .bar = "compute"},
        {0},
    };
    struct table table = add_table(blocks, PAGE_ONLY, columns);
    for (size_t i = 0; i < rows_in(libraries); i++)
        add_row(table, 0, json_array_get(libraries, i), NULL);
}

static void add_method(json_t *blocks, const json_t *sampling)
{
    double samples = fmax(figure_at(sampling, "samples"), 1);
    json_t *note =
        add_paragraph(blocks, NOTE | APART,
                      "Self is the time in a function's own code, and Total includes the functions "
                      "that it calls. Both are estimated from %s of %s%s.",
                      nouns_in(sampling, "samples", "sample").text, text_at(sampling, "event"),
                      is_set(sampling, "with_kernel") ? "" : ", outside the kernel");
    if (samples < ENOUGH_SAMPLES)
        add_sentence(note, "With so few, a share may be off by %.0f percentage points.",
                     100 / sqrt(samples));
    if (figure_at(sampling, "lost_samples") > 0)
        add_sentence(note, "Another %s could not be kept.",
                     nouns_in(sampling, "lost_samples", "sample").text);
    if (figure_at(sampling, "cut_stacks") > 0)
        add_sentence(note, "%s could not be followed to the end.",
                     nouns_in(sampling, "cut_stacks", "call stack").text);
    if (figure_at(sampling, "cut_stacks") > 0)
        add_paragraph(blocks, PAGE_NOTE,
                      "A stack is cut past its innermost %s, or in code that has no table for "
                      "unwinding.",
                      worded_in(AS_BYTES, sampling, "stack_bytes").text);
}

static void add_frame(json_t *graph, const json_t *frame, double depth, const json_t *sampling)
{
    const char *kind = text_at(frame, "kind");
    double share = or_zero(figure_at(frame, "samples")) / or_zero(figure_at(sampling, "samples"));
    json_t *title = text_cell("%s of the samples", worded(AS_FINE_SHARE, share).text);
    if (has_number(sampling, "time_s"))
        add_words(title, ", %s", worded(AS_SECONDS, share * figure_at(sampling, "time_s")).text);
    append_to(graph, "frames",
              json_pack("{s:o, s:o, s:s, s:o, s:f, s:f}", "title", title, "name",
                        bounded_text(text_at(frame, "function")), "colour", kind_colour(kind).text,
                        "kind", bounded_text(kind_words(kind)), "depth", depth, "samples",
                        or_zero(figure_at(frame, "samples"))));
}

/* Its `frames` are the root, and then each call after its caller. */
static void add_flame_graph(json_t *blocks, const json_t *sampling)
{
    const json_t *flame = member_at(sampling, "flame");
    const json_t *frames = member_at(flame, "frames");
    if (!rows_in(frames) || or_zero(figure_at(sampling, "samples")) < 1)
        return;
    json_t *legend = add_legend(blocks);
    for (const struct term *kind = kinds; kind->name; kind++) {
        bool is_used = false;
        for (size_t i = 0; i < rows_in(frames) && !is_used; i++)
            is_used = g_str_equal(text_at(json_array_get(frames, i), "kind"), kind->name);
        if (is_used)
            add_key(legend, kind_colour(kind->name).text, term_cell(kind->words, kind->meaning));
    }
    json_t *graph = add_block(blocks, "flame", PAGE_ONLY);
    g_autoptr(json_t) root = json_pack("{s:s, s:f}", "function", "all", "samples",
                                       or_zero(figure_at(sampling, "samples")));
    add_frame(graph, root, 0, sampling);
    for (size_t i = 0; i < rows_in(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        add_frame(graph, frame, or_zero(figure_at(frame, "depth")) + 1, sampling);
    }
    add_paragraph(blocks, PAGE_NOTE,
                  "Each function is below its caller, and as wide as its time with what it calls. "
                  "Click one to zoom in and see its smaller calls; the arrow keys move between "
                  "them. Those under %s%% are left out; `jobprof export --format=folded` has all.",
                  worded(AS_ROUNDED, 100 * or_zero(figure_at(flame, "least_share"))).text);
}

static void add_sections(json_t *sections, const json_t *run)
{
    const json_t *sampling = member_at(run, "sampling");
    json_t *blocks = add_section(sections, "Hot spots");
    if (is_set(sampling, "light") && rows_in(member_at(sampling, "callers"))) {
        add_callers(blocks, member_at(sampling, "callers"), 0);
        add_paragraph(blocks, NOTE, "From %s, so a share may be off by %.0f percentage points.",
                      nouns_in(sampling, "samples", "sample").text,
                      ceil(100 / sqrt(fmax(figure_at(sampling, "samples"), 1))));
        if (figure_at(run, "elapsed_s") < SHORT_RUN_S)
            add_paragraph(blocks, NOTE, "They leave out most of the run's first second.");
        if (g_str_equal(text_at(json_array_get(member_at(sampling, "callers"), 0), "kind"),
                        "interpreter"))
            add_paragraph(
                blocks, NOTE,
                "jobprof sees a script's functions only in CPython 3.8 to 3.14 and in R.");
        add_differences(blocks, member_at(sampling, "ranks"));
        add_libraries(blocks, member_at(sampling, "libraries"));
        add_mode_hint(blocks, run, "sample", "each function and line");
    } else if (rows_in(member_at(run, "hotspots"))) {
        const json_t *hottest = json_array_get(member_at(run, "hotspots"), 0);
        add_kinds(blocks, member_at(sampling, "kinds"));
        add_callers(blocks, member_at(sampling, "callers"),
                    g_str_equal(text_at(hottest, "kind"), "program") ? PAGE_ONLY : 0);
        add_libraries(blocks, member_at(sampling, "libraries"));
        add_functions(blocks, member_at(run, "hotspots"));
        add_lines(blocks, member_at(sampling, "lines"));
        add_differences(blocks, member_at(sampling, "ranks"));
        add_method(blocks, sampling);
    } else {
        add_mode_hint(blocks, run, "sample", "the functions and lines that use the CPU");
    }
    add_flame_graph(add_section(sections, "Flame graph"), sampling);
}

const struct report_topic samples_report = {.add_run = add_sections};
