#include "reports/diff/diff.h"

#include <stdlib.h>

#include "cli/command.h"
#include "runner/publish.h"

static void print_options(void)
{
    puts("  --json                  print JSON in place of the text\n"
         "  --run=ID                compare this run of both jobs\n"
         "  --run-a=ID, --run-b=ID  choose the run of one job\n\n"
         "A and B are report folders or job ids; A is the baseline. Of jobs with several\n"
         "runs, those of the same program are paired in order, and the pair whose time\n"
         "changed most is explained.");
}

/* Returns whether JSON is wanted. */
static bool read_options(struct diff_job jobs[2], int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},        {"run", required_argument, NULL, 'r'},
        {"run-a", required_argument, NULL, 'a'}, {"run-b", required_argument, NULL, 'b'},
        {"help", no_argument, NULL, 'h'},        {0},
    };
    bool as_json = false;
    for (int option; (option = next_option(&diff_command, argc, argv, ":h", options)) != -1;) {
        as_json |= option == 'j';
        if (option == 'a' || option == 'r')
            jobs[0].run_id = g_strstrip(optarg);
        if (option == 'b' || option == 'r')
            jobs[1].run_id = g_strstrip(optarg);
    }
    if (argc - optind != 2)
        refuse_usage(&diff_command, "diff needs two jobs, A and B: report folders or job ids");
    return as_json;
}

static json_t *read_job(struct diff_job *job, struct folder *folder, const char *name,
                        struct error *err)
{
    json_t *summary = locate_named_job(name, folder, err) < 0 ? NULL : current_summary(folder, err);
    job->summary = summary;
    job->folder = folder->path;
    return summary;
}

static int compare(int argc, char **argv)
{
    struct error err;
    struct folder folders[2];
    struct diff_job jobs[2] = {0};
    bool as_json = read_options(jobs, argc, argv);
    g_autoptr(json_t) a = read_job(&jobs[0], &folders[0], argv[optind], &err);
    g_autoptr(json_t) b = a ? read_job(&jobs[1], &folders[1], argv[optind + 1], &err) : NULL;
    g_autoptr(json_t) diff = b ? diff_jobs(jobs, &err) : NULL;
    if (!diff)
        return failure(&err);
    if (as_json)
        return summary_write(stdout, diff, &err) < 0 ? failure(&err) : EXIT_SUCCESS;
    g_autofree char *text = diff_text(diff);
    fputs(text, stdout);
    return EXIT_SUCCESS;
}

const struct command diff_command = {
    .name = "diff",
    .arguments = "[--json] [--run=ID] A B",
    .summary = "Say what changed from job A to job B, and what explains it.",
    .print_options = print_options,
    .run = compare,
};
