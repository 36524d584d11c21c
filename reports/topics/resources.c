/* Each node's CPU time, memory and I/O, and a run's binding and libraries. */
#include "reports/blocks.h"
#include "reports/words.h"

#define ROWS_IN_TEXT 8

/* Where the bytes of storage are not known, all that was read and written is the next best. */
static bool has_storage(const json_t *nodes)
{
    for (size_t i = 0; i < rows_in(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        if (has_number(node, "bytes_written") && !has_number(node, "storage_bytes_written"))
            return false;
    }
    return true;
}

static void add_nodes(json_t *blocks, const json_t *run, bool of_storage)
{
    const char *read = of_storage ? "storage_bytes_read" : "bytes_read";
    const char *written = of_storage ? "storage_bytes_written" : "bytes_written";
    const char *io_meaning = of_storage ? STORAGE_MEANING : IO_MEANING;
    const struct column columns[] = {
        {"Node", .width = 12},
        {"CPU time", "cpu_time_s", AS_DURATION, 10, .meaning = CPU_TIME_MEANING},
        {"Busy", NULL, AS_SHARE, 5, .meaning = BUSY_MEANING, .bar = "plain"},
        {"Peak memory", "peak_memory_bytes", AS_MEMORY, 23, .of = "memory_limit_bytes",
         .meaning = MEMORY_MEANING},
        {"Threads", "threads", AS_COUNT, 8, .meaning = "The most threads that were seen at once."},
        {"Read", read, AS_TRAFFIC, 11, .meaning = io_meaning},
        {"Written", written, AS_TRAFFIC, 11, .meaning = io_meaning},
        {0},
    };
    const json_t *nodes = member_at(run, "per_node");
    struct table table = add_table(blocks, 0, columns);
    for (size_t i = 0; i < rows_in(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const char *state = text_at(node, "state");
        add_row(table, page_only_from(ROWS_IN_TEXT, i), node,
                CELLS(with_text(text_cell("%s", text_at(node, "name")), "aside",
                                g_str_equal(state, "used") ? NULL : state),
                      figure_cell(AS_SHARE, figure_at(node, "cpu_efficiency"))));
    }
    g_autoptr(json_t) all = json_object();
    json_object_update(all, member_at(run, "resources"));
    json_object_update(all, member_at(run, "io"));
    if (rows_in(nodes) > 1)
        add_row(table, TOTAL | (rows_in(nodes) > ROWS_IN_TEXT ? 0 : PAGE_ONLY), all,
                CELLS(term_cell("All", "Its memory is the fullest node's."), text_cell("%s", "")));
}

static void describe_figures(json_t *note, const json_t *run, bool of_storage)
{
    const json_t *resources = member_at(run, "resources");
    if (rows_in(member_at(run, "per_node")) > ROWS_IN_TEXT)
        add_sentence(note, "The memory of All is that of the fullest node. `jobprof export "
                           "--format=nodes` lists every node.");
    if (!of_storage)
        add_sentence(note, "Read and Written include pipes and sockets.");
    if (is_set(resources, "of_whole_steps"))
        add_sentence(note, "These figures cover everything that ran in the run's steps.");
    if (is_set(resources, "shares_steps"))
        add_sentence(note, "Threads, counters, network and GPUs are those of the whole script, "
                           "which did more than this run.");
    if (is_set(resources, "cpu_estimated") || is_set(run, "io.estimated"))
        add_sentence(note,
                     "%s estimated, from the last reading of processes that no parent waited for.",
                     is_set(resources, "cpu_estimated") ? "CPU time and I/O are" : "I/O is");
    if (is_set(resources, "memory_estimated"))
        add_sentence(note, "Memory is estimated, since not all that processes share was measured.");
}

static void describe_cpus(json_t *note, const json_t *run)
{
    const json_t *node = json_array_get(member_at(run, "per_node"), 0);
    const json_t *binding = member_at(node, "binding");
    if (has_number(run, "cpus") && has_number(run, "sockets"))
        add_sentence(note, "The run was allocated %s on %s.", nouns_in(run, "cpus", "CPU").text,
                     nouns_in(run, "sockets", "socket").text);
    if (!json_is_object(binding))
        return;
    add_sentence(note, "Each process could run on");
    if (integer_at(binding, "narrowest") != integer_at(binding, "widest"))
        add_sentence(note, "%s to", worded_in(AS_COUNT, binding, "narrowest").text);
    add_sentence(note, "%s (out of CPUs %s on %s).", nouns_in(binding, "widest", "CPU").text,
                 text_at(binding, "cpus"), text_at(node, "name"));
}

#define PACKAGES_IN_TEXT 20

static void add_names(json_t *note, const char *title, const json_t *names)
{
    for (size_t i = 0; i < rows_in(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name)
            add_words(note, "%s%s", *text_at(note, "text") ? ", " : title, name);
    }
}

static void add_libraries(json_t *blocks, json_t *libraries)
{
    json_t *note = add_empty_paragraph(blocks, NOTE | HANGING);
    const char *kind = NULL;
    json_t *names = NULL;
    json_object_foreach (libraries, kind, names) {
        if (!g_str_equal(kind, "python"))
            add_names(note, "Libraries: ", names);
    }
    names = member_at(libraries, "python");
    add_names(add_empty_paragraph(blocks, NOTE | HANGING |
                                              (rows_in(names) > PACKAGES_IN_TEXT ? PAGE_ONLY : 0)),
              "Python packages: ", names);
}

static void add_sections(json_t *sections, const json_t *run)
{
    const json_t *nodes = member_at(run, "per_node");
    if (!rows_in(nodes))
        return;
    json_t *blocks = add_section(sections, "Nodes");
    add_nodes(blocks, run, has_storage(nodes));
    if (figure_at(run, "nodes") > (double)rows_in(nodes))
        add_paragraph(blocks, PAGE_NOTE, "These are %zu of %s.", rows_in(nodes),
                      nouns_in(run, "nodes", "node").text);
    json_t *note = add_empty_paragraph(blocks, NOTE);
    describe_figures(note, run, has_storage(nodes));
    describe_cpus(note, run);
    add_libraries(blocks, member_at(run, "libraries"));
}

const struct report_topic resources_report = {.add_run = add_sections};
