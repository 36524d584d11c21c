#include <stdlib.h>
#include <sys/stat.h>

#include "aggregator/hotspots/hotspots.h"
#include "aggregator/job_summary.h"
#include "aggregator/run_summary.h"
#include "aggregator/timeline.h"
#include "cli/command.h"
#include "common/names.h"
#include "common/text.h"
#include "exports/export.h"
#include "runner/publish.h"

#define RUNS_NAMED 20

struct order {
    const struct exporter *exporter;
    const char *run_id; /* these two may be NULL */
    const char *output;
};

static void print_options(void)
{
    puts("  --format=FORMAT    one of those below\n"
         "  --run=ID           which of the job's runs (default: the costliest with MPI)\n"
         "  -o, --output=PATH  where to write (default: standard output, or for a folder "
         "./FORMAT)\n\n"
         "Formats:");
    for (size_t i = 0; exporters[i]; i++)
        printf("  %-10s %s\n", exporters[i]->name, exporters[i]->description);
}

static struct order read_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'},
        {"run", required_argument, NULL, 'r'},
        {"output", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct order order = {0};
    struct error err = {"export needs --format=FORMAT"};
    for (int option; (option = next_option(&export_command, argc, argv, ":ho:", options)) != -1;) {
        if (option == 'f')
            order.exporter = exporter_find(optarg, &err);
        else if (option == 'r')
            order.run_id = optarg;
        else
            order.output = optarg;
    }
    if (!order.exporter)
        refuse_usage(&export_command, "%s", err.text);
    if (g_strcmp0(order.output, "-") == 0 && order.exporter->write_folder)
        refuse_usage(&export_command, "%s is a folder, and cannot go to standard output",
                     order.exporter->name);
    if (g_strcmp0(order.output, "-") == 0)
        order.output = NULL;
    return order;
}

static const struct run *run_with_id(const struct job *job, const char *id, struct error *err)
{
    fail(err, "the job has no run \"%.40s\"; its runs are", id);
    for (guint i = 0; i < job->runs->len; i++) {
        const struct run *run = job->runs->pdata[i];
        if (strcmp(run->id, id) == 0)
            return run;
        if (i <= RUNS_NAMED)
            fail(err, "%s%s %s", err->text, i ? "," : "", i < RUNS_NAMED ? run->id : "...");
    }
    return NULL;
}

static const struct run *costliest_run(const struct job *job, const struct exporter *exporter)
{
    g_autoptr(GPtrArray) runs = runs_by_cost(job);
    const struct run *chosen = NULL;
    guint candidates = 0;
    for (guint i = 0; i < runs->len; i++) {
        if ((exporter->works_without_mpi || ((struct run *)runs->pdata[i])->key) &&
            candidates++ == 0)
            chosen = runs->pdata[i];
    }
    if (candidates > 1) {
        g_autofree char *message =
            g_strdup_printf("this is run %s, the costliest of %u; --run=ID chooses another",
                            chosen->id, candidates);
        notify_stderr(message);
    }
    return chosen ? chosen : runs->pdata[0];
}

static int check_run(const struct run *run, const json_t *summary, const struct exporter *exporter,
                     struct error *err)
{
    if (!run->key && !exporter->works_without_mpi)
        return fail(err, "run %s has no MPI calls to export", run->id);
    const json_t *modes = json_object_get(summary, "modes");
    for (size_t i = 0; i < json_array_size(modes); i++) {
        if (name_is_listed(exporter->needed_mode, json_string_value(json_array_get(modes, i))))
            return 0;
    }
    return fail(err, "run %s has no %s: they are recorded with --profile-mpi=%s", run->id,
                exporter->name, exporter->needed_mode);
}

/* Each run has a folder of its own, so that several can be exported side by side. */
static int write_folder(const struct order *order, const struct export_source *source,
                        struct error *err)
{
    g_autofree char *name = g_strconcat("run-", text_at(source->run, "id"), NULL);
    g_autofree char *path = g_build_filename(order->output ? order->output : order->exporter->name,
                                             g_strdelimit(name, "/", '_'), NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return fail(err, "%s is there already; remove it, or choose another place with -o", path);
    if (folder_publish(path, order->exporter->write_folder, source, err) < 0)
        return -1;
    g_autofree char *message = g_strconcat("the files are in ", path, NULL);
    notify_stderr(message);
    return 0;
}

static int write_output(const struct order *order, const struct export_source *source,
                        struct error *err)
{
    struct stat status;
    if (order->exporter->check && order->exporter->check(source, err) < 0)
        return -1;
    if (order->exporter->write_folder)
        return write_folder(order, source, err);
    if (!order->output)
        return order->exporter->write(stdout, source, err);
    if (lstat(order->output, &status) != 0 || S_ISREG(status.st_mode))
        return file_publish(order->output, order->exporter->write, source, err);
    /* A rename would replace the device, pipe or link itself. */
    if (!freopen(order->output, "w", stdout))
        return fail(err, "cannot write %s: %m", order->output);
    return order->exporter->write(stdout, source, err);
}

static void tell_gaps_in_calls(const json_t *summary)
{
    if (json_is_integer(
            json_object_get(json_object_get(summary, "collectives"), "communicators")) &&
        !integer_at(json_object_get(summary, "collectives"), "communicators"))
        notify_stderr("the run has kept no collective call");
    const json_t *missing = json_object_get(summary, "missing");
    for (size_t i = 0; i < json_array_size(missing); i++) {
        const json_t *gap = json_array_get(missing, i);
        g_autofree char *message =
            g_strdup_printf("not measured: %s (%s)", text_at(gap, "what"), text_at(gap, "why"));
        if (strstr(text_at(gap, "what"), "collective call"))
            notify_stderr(message);
    }
}

static int export_from(const struct job *job, const struct order *order, struct error *err)
{
    for (guint i = 0; i < job->problems->len; i++)
        notify_stderr(job->problems->pdata[i]);
    const struct run *run =
        order->run_id ? run_with_id(job, order->run_id, err) : costliest_run(job, order->exporter);
    if (!run)
        return -1;
    g_autoptr(json_t) summary = run_summary(run);
    if (check_run(run, summary, order->exporter, err) < 0)
        return -1;
    if (order->exporter == &timeline_exporter)
        json_object_set_new(summary, "timeline",
                            timeline_summary(run, TIMELINE_INTERVALS, G_MAXUINT));
    if (order->exporter == &folded_exporter)
        json_object_set_new(summary, "all_calls", all_calls_summary(run));
    if (!json_is_true(json_object_get(summary, "complete")))
        notify_stderr("the run is incomplete; `jobprof report` says what is missing");
    if (order->exporter->reads_call_logs)
        tell_gaps_in_calls(summary);
    const char *job_id = ((const struct step *)job->steps->pdata[0])->facts.job_id;
    return write_output(
        order, &(struct export_source){summary, run->key, job->parts, run->calls, job_id, NULL},
        err);
}

static int export(int argc, char **argv)
{
    struct order order = read_options(argc, argv);
    struct error err;
    struct folder folder;
    if (locate_job(&export_command, argc, argv, &folder, &err) < 0)
        return failure(&err);
    struct merge_choice choice = {ALL_ATTEMPTS,
                                  order.exporter->reads_call_logs ? UINT64_MAX : REPORT_LOG_BYTES};
    /* The exporter reads the parts again before it writes, and they may have been packed since. */
    for (;;) {
        g_autofree char *list_id = NULL;
        struct job *job = merge_folder(&folder, choice, &list_id, &err);
        if (!job)
            return failure(&err);
        int result = export_from(job, &order, &err);
        job_free(job);
        if (result == 0 || !data_has_changed(&folder, list_id))
            return result < 0 ? failure(&err) : EXIT_SUCCESS;
    }
}

const struct command export_command = {
    .name = "export",
    .arguments = "--format=FORMAT [--run=ID] [-o PATH] JOB",
    .summary = "Write one run's figures for another program.",
    .print_options = print_options,
    .run = export,
};
