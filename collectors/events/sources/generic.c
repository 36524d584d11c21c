/* The software and hardware events that perf calls by the same name on every CPU. */
#include <linux/perf_event.h>

#include "collectors/events/sources/source.h"

struct generic {
    const char *name;
    const char *alias;
    uint64_t config;
    const char *description;
};

static const struct generic software[] = {
    {"task-clock", NULL, PERF_COUNT_SW_TASK_CLOCK, "Nanoseconds on a CPU"},
    {"cpu-clock", NULL, PERF_COUNT_SW_CPU_CLOCK, "Nanoseconds on a CPU, by its timer"},
    {"page-faults", "faults", PERF_COUNT_SW_PAGE_FAULTS, "Page faults"},
    {"minor-faults", NULL, PERF_COUNT_SW_PAGE_FAULTS_MIN, "Page faults that needed no I/O"},
    {"major-faults", NULL, PERF_COUNT_SW_PAGE_FAULTS_MAJ, "Page faults that needed I/O"},
    {"context-switches", "cs", PERF_COUNT_SW_CONTEXT_SWITCHES, "Times that a thread left its CPU"},
    {"cpu-migrations", "migrations", PERF_COUNT_SW_CPU_MIGRATIONS, "Moves to another CPU"},
    {"alignment-faults", NULL, PERF_COUNT_SW_ALIGNMENT_FAULTS, "Unaligned accesses that trapped"},
    {"emulation-faults", NULL, PERF_COUNT_SW_EMULATION_FAULTS, "Instructions the kernel emulated"},
    {0},
};

static const struct generic hardware[] = {
    {"cycles", "cpu-cycles", PERF_COUNT_HW_CPU_CYCLES, "Cycles of the core"},
    {"instructions", NULL, PERF_COUNT_HW_INSTRUCTIONS, "Instructions retired"},
    {"ref-cycles", NULL, PERF_COUNT_HW_REF_CPU_CYCLES, "Cycles at the nominal frequency"},
    {"bus-cycles", NULL, PERF_COUNT_HW_BUS_CYCLES, "Cycles of the bus"},
    {"cache-references", NULL, PERF_COUNT_HW_CACHE_REFERENCES, "Accesses; the level varies by CPU"},
    {"cache-misses", NULL, PERF_COUNT_HW_CACHE_MISSES, "Misses; the level varies by CPU"},
    {"branches", "branch-instructions", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "Branches retired"},
    {"branch-misses", NULL, PERF_COUNT_HW_BRANCH_MISSES, "Branches mispredicted"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND,
     "Cycles without an instruction to issue"},
    {"stalled-cycles-backend", "idle-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
     "Cycles spent waiting for data or a unit"},
    {0},
};

static bool resolve_in(const struct generic *table, uint32_t type, const char *name,
                       const struct machine *machine, struct event *event)
{
    for (const struct generic *row = table; row->name; row++) {
        if (!g_ascii_strcasecmp(name, row->name) ||
            (row->alias && !g_ascii_strcasecmp(name, row->alias))) {
            struct event_code code = {.type = type, .config = row->config};
            event_set_codes(event, code, &machine->core_types);
            return true;
        }
    }
    return false;
}

static void list_table(const struct generic *table, GArray *entries)
{
    for (const struct generic *row = table; row->name; row++) {
        g_autofree char *same = g_strconcat("The same as ", row->name, NULL);
        entries_add(entries, row->name, row->description);
        if (row->alias)
            entries_add(entries, row->alias, same);
    }
}

static bool resolve_software(const char *name, const struct machine *machine, struct event *event)
{
    return resolve_in(software, PERF_TYPE_SOFTWARE, name, machine, event);
}

static bool resolve_hardware(const char *name, const struct machine *machine, struct event *event)
{
    return resolve_in(hardware, PERF_TYPE_HARDWARE, name, machine, event);
}

static void list_software(const struct machine *machine G_GNUC_UNUSED, GArray *entries)
{
    list_table(software, entries);
}

static void list_hardware(const struct machine *machine G_GNUC_UNUSED, GArray *entries)
{
    list_table(hardware, entries);
}

const struct source software_source = {
    .title = "Software events",
    .resolve = resolve_software,
    .list = list_software,
};

const struct source generic_source = {
    .title = "Hardware events",
    .resolve = resolve_hardware,
    .list = list_hardware,
};
