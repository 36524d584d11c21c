/* A run's first screen: its findings, its budget and its efficiencies. The aggregator has worked
 * all of them out. */
#include "reports/topics/mpi.h"
#include "reports/words.h"

/* Where `make install` and the packages put it. */
#define MANUAL DOCDIR "/docs/user/findings.md"

#define MOST_FINDINGS 100
#define NOTABLE_CPU_WAIT 0.1

/* From here on, its two factors are not worth showing. */
#define GOOD_COMMUNICATION 0.9

/* The names are those of the bars' colours. */
static const struct term cause_terms[CAUSES] = {
    [CAUSE_COMPUTE] = {"compute", "Compute", "The program ran, and is not known to have waited."},
    [CAUSE_MPI] = {"mpi", "MPI",
                   MPI_MEANING " Starting and ending MPI count, and so does finishing early."},
    [CAUSE_OPENMP] = {"in-openmp", "OpenMP", "Threads waited for each other, or for serial code."},
    [CAUSE_GPU_WAIT] = {"in-gpu", "GPU wait", "Cores did no work, but came with a busy GPU."},
    [CAUSE_IO_WAIT] = {"in-blas", "I/O wait", "Threads waited for a file."},
    [CAUSE_BLOCKED] = {"in-interpreter", "Blocked",
                       "Threads slept on a lock, pipe, socket or timer."},
    [CAUSE_CPU_WAIT] = {"in-kernel", "CPU wait",
                        "Threads were ready to run, and other work had their CPUs."},
    [CAUSE_IDLE] = {"idle", "Idle", "Cores had no thread to run."},
    [CAUSE_UNKNOWN] = {"in-other", "Unknown", "What the cores did was not measured."},
};

static void add_budget(json_t *tiles, const json_t *run)
{
    struct budget budget = budget_read(run);
    for (enum cause cause = 0; cause < CAUSES; cause++) {
        const struct term *term = &cause_terms[cause];
        double share = budget_share(&budget, budget.seconds[cause]);
        if (!(share >= VISIBLE_SHARE))
            continue;
        json_t *name =
            *estimate_mark(&budget, cause)
                ? with_text(term_cell("MPI (estimated)", term->meaning), "short", "MPI, est.")
                : term_cell(term->words, term->meaning);
        add_bar(tiles, name, term->name, share, figure_cell(AS_SHARE, share));
    }
}

static void add_split(json_t *tiles, const json_t *efficiency)
{
    const char *mark = is_set(efficiency, "split_estimated") ? "estimated" : NULL;
    json_t *serialization =
        term_cell("Serialization",
                  "When it is low, ranks wait for each other in turn, and would on any network.");
    json_t *transfer =
        term_cell("Transfer",
                  "When it is low, the time goes to moving data, and a faster network would help.");
    with_text(add_tile(tiles, with_text(serialization, "short", "    serialization"), AS_SHARE,
                       figure_at(efficiency, "serialization")),
              "aside", mark);
    with_text(add_tile(tiles, with_text(transfer, "short", "    transfer"), AS_SHARE,
                       figure_at(efficiency, "transfer")),
              "aside", mark);
}

static void add_efficiencies(json_t *tiles, const json_t *efficiency)
{
    json_t *balance =
        term_cell("Load balance", "How evenly the work is shared: the average rank's work over the "
                                  "busiest rank's. When it is low, most ranks wait for a few.");
    json_t *communication =
        term_cell("Communication",
                  "The share of its time that the busiest rank works. When it is low, even that "
                  "rank spends long in MPI, and fewer ranks may be nearly as fast.");
    /* It knows only the ranks, so beside OpenMP's it is not the whole. */
    const char *name = has_number(efficiency, "openmp") ? "MPI efficiency" : "Parallel efficiency";
    add_tile(tiles, term_cell(name, PARALLEL_MEANING), AS_SHARE, figure_at(efficiency, "parallel"));
    add_tile(tiles, with_text(balance, "short", "  load balance"), AS_SHARE,
             figure_at(efficiency, "load_balance"));
    add_tile(tiles, with_text(communication, "short", "  communication"), AS_SHARE,
             figure_at(efficiency, "communication"));
    if (has_number(efficiency, "transfer") &&
        figure_at(efficiency, "communication") < GOOD_COMMUNICATION)
        add_split(tiles, efficiency);
}

static void add_resource(json_t *tiles, json_t *name, enum unit unit, double figure,
                         bool is_estimate)
{
    json_t *tile = marked(add_tile(tiles, name, unit, figure), PAGE_ONLY);
    with_text(tile, "aside", is_estimate ? "estimated" : NULL);
}

static void add_resources(json_t *tiles, const json_t *run)
{
    const json_t *resources = member_at(run, "resources");
    add_resource(tiles, term_cell("CPU time", CPU_TIME_MEANING), AS_DURATION,
                 figure_at(resources, "cpu_time_s"), is_set(resources, "cpu_estimated"));
    add_resource(tiles, term_cell("Peak memory", MEMORY_MEANING), AS_BYTES,
                 figure_at(resources, "peak_memory_bytes"), is_set(resources, "memory_estimated"));
    add_resource(tiles, term_cell("CPU-hours allocated", CPU_HOURS_MEANING), AS_HOURS,
                 figure_at(run, "allocated_cpu_hours"), false);
}

static void describe_span(json_t *blocks, const json_t *run)
{
    double share = 1 - fmin(figure_at(run, "efficiency.parallel"), 1);
    g_autofree char *where = share >= VISIBLE_SHARE ? costliest_call(run) : NULL;
    struct rank_times times = rank_times_read(run);
    double cpu_wait = ratio(times.cpu_wait_s, times.count * times.span_s);
    add_paragraph(blocks, APART,
                  "The bars divide up the time of all the run's cores, from start to end.");
    add_paragraph(blocks, 0, "The efficiencies cover only the %s between MPI_Init and %s.",
                  worded_in(AS_DURATION, run, "mpi.span_s").text,
                  is_set(run, "complete") ? "MPI_Finalize" : "the ranks' end");
    explain(add_paragraph(blocks, 0, "%s%s of that time went to MPI%s%s.",
                          is_set(run, "efficiency.estimated") ? "An estimated " : "",
                          worded(AS_SHARE, share).text, where ? ", " : "", where ? where : ""),
            worded(AS_SHARE, share).text, NULL);
    add_paragraph(blocks, NOTE, "The average rank spent %s in the program and %s in MPI.",
                  worded(AS_SECONDS, (1 - share) * times.span_s).text,
                  worded(AS_SECONDS, share * times.span_s).text);
    if (is_set(run, "efficiency.split_estimated") &&
        figure_at(run, "efficiency.communication") < GOOD_COMMUNICATION)
        add_paragraph(blocks, NOTE,
                      "Serialization and transfer are estimated from the calls and bytes.");
    if (!has_number(run, "efficiency.transfer") && times.span_s >= LEAST_SECONDS &&
        !run_has_mode(run, "trace") &&
        figure_at(run, "efficiency.communication") < GOOD_COMMUNICATION)
        add_paragraph(blocks, NOTE,
                      "To tell moving data from waiting for it, use `--profile-mpi=trace`.");
    if (cpu_wait >= NOTABLE_CPU_WAIT)
        add_paragraph(blocks, NOTE,
                      "Those two include waiting for a free CPU, which took %s of the time. The "
                      "bars show it separately, as CPU wait.",
                      worded(AS_SHARE, cpu_wait).text);
    add_paragraph(blocks, NOTE,
                  "A CPU counts as busy even while it spins in MPI, waiting for another rank.");
}

/* The entry of `missing` that says why a run has no MPI calls, or NULL. */
static const json_t *why_uncounted(const json_t *run)
{
    const json_t *missing = member_at(run, "missing");
    for (size_t i = 0; i < rows_in(missing); i++) {
        if (strstr(text_at(json_array_get(missing, i), "what"), "MPI calls"))
            return json_array_get(missing, i);
    }
    return NULL;
}

static void describe_without_ranks(json_t *blocks, const json_t *run)
{
    const json_t *gap = why_uncounted(run);
    if (!gap) {
        add_paragraph(blocks, APART, "No MPI calls were seen.");
        return;
    }
    struct budget budget = budget_read(run);
    double share = budget_share(&budget, budget.seconds[CAUSE_MPI]);
    if (budget.is_mpi_estimated)
        add_paragraph(blocks, APART,
                      "An estimated %s of the cores' time went to MPI, by samples of the stacks. "
                      "That leaves out any time for which ranks slept in it.",
                      worded(AS_SHARE, share).text);
    add_paragraph(blocks, budget.is_mpi_estimated ? 0 : APART,
                  "MPI calls could not be counted: %s. %s", text_at(gap, "why"),
                  text_at(gap, "remedy"));
}

static void add_time(json_t *blocks, const json_t *run)
{
    bool has_mpi = json_is_object(member_at(run, "mpi"));
    bool has_span = has_number(run, "efficiency.parallel");
    json_t *tiles = add_tiles(blocks, 0);
    add_budget(tiles, run);
    if (has_span)
        add_efficiencies(tiles, member_at(run, "efficiency"));
    if (has_number(run, "efficiency.openmp"))
        add_tile(tiles,
                 term_cell("OpenMP efficiency",
                           "The share of the threads' time outside MPI for which they worked."),
                 AS_SHARE, figure_at(run, "efficiency.openmp"));
    add_tile(tiles, term_cell("CPUs busy", BUSY_MEANING), AS_SHARE,
             figure_at(run, "efficiency.cpu"));
    if (has_span) {
        describe_span(blocks, run);
        return;
    }
    add_resources(tiles, run);
    if (has_mpi)
        add_paragraph(blocks, APART, "The MPI calls that were recorded took %s in all.",
                      worded_in(AS_SECONDS, run, "mpi.time_s").text);
    else
        describe_without_ranks(blocks, run);
}

static void add_finding(json_t *block, const json_t *finding)
{
    static const char *const keys[] = {"title", "text", "advice", "help"};
    json_t *item = append_to(block, "findings", json_object());
    g_autofree char *manual = g_strconcat(MANUAL "#", text_at(finding, "id"), NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        with_text(item, keys[i], text_at(finding, keys[i]));
    with_text(item, "manual", manual);
    double share = bounded_at(finding, "share", 1);
    double hours = figure_at(finding, "cpu_hours_at_stake");
    /* It is plain what is at stake in a crash. */
    if (share >= VISIBLE_SHARE && !g_str_equal(text_at(finding, "id"), "crash")) {
        json_t *stake = text_cell("Fixing this could save up to %s of the cores' time",
                                  worded(AS_SHARE, share).text);
        if (hours >= 1)
            add_words(stake, " (%s CPU-hours)", worded(AS_ROUNDED, hours).text);
        json_object_set_new(item, "stake", with_text(stake, "meaning", STAKE_MEANING));
    }
}

static void add_findings(json_t *blocks, const json_t *run)
{
    const json_t *findings = member_at(run, "findings");
    if (!rows_in(findings)) {
        add_paragraph(blocks, PAGE_ONLY | HINT,
                      figure_at(run, "elapsed_s") < LEAST_SECONDS
                          ? "No findings. A run of under %d s is too short for most of the checks."
                          : "No findings for this run.",
                      LEAST_SECONDS);
        return;
    }
    add_paragraph(blocks, TEXT_ONLY | APART, "What to look at");
    json_t *block = add_block(blocks, "findings", 0);
    for (size_t i = 0; i < MIN(rows_in(findings), MOST_FINDINGS); i++)
        add_finding(block, json_array_get(findings, i));
}

static void add_sections(json_t *sections, const json_t *run)
{
    add_findings(add_section(sections, "What to look at"), run);
    add_time(add_section(sections, "Where the time went"), run);
}

const struct report_topic budget_report = {.add_run = add_sections};
