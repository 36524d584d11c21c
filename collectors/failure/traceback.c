#include "collectors/failure/traceback.h"

#include "common/files.h"
#include "common/names.h"
#include "formats/clock.h"
#include "formats/frames.h"
#include "formats/record_walk.h"
#include "formats/script.h"

/* Of the process's end, before which Python waits for its threads. An earlier one is of an
 * exception that it has survived. */
#define FATAL_WITHIN_NS (30000 * NS_PER_MS)

/* PyTorch begins each line with its rank, a group of exceptions has a margin, and a terminal gets
 * colours. */
#define NOISE "^(\\[rank[0-9]+\\]: ?)?(  \\+ Exception Group |  \\| )?|\\e\\[[0-9;]*m"
#define FRAME "^  File \"(.*)\", line ([0-9]{1,9}),? in (<[a-z ]+>|[^ ]+)$"
#define CHAIN "^(During handling of the above exception|The above exception was the direct cause)"

/* Where the traceback begins of an exception that nothing has caught. */
#define OUTERMOST_FUNCTIONS "<module> _run_module_as_main _bootstrap"

#define EXCEPTION "^[A-Za-z_][A-Za-z0-9_.]*(?=:|$)"

static int pid_of(const struct traceback_head *head, const char *step_spool)
{
    g_autofree char *name = g_strdup_printf(TRACEBACK_GUEST_FORMAT, head->guest);
    return head->guest ? announced_pid(step_spool, name) : head->pid;
}

/* Past its head; NULL if the process has none from shortly before that time. */
static FILE *open_traceback(const char *step_spool, int pid, uint64_t unix_ns)
{
    struct error err;
    g_autoptr(GPtrArray) names = folder_list(step_spool, TRACEBACK_PREFIX "*", &err);
    for (guint i = 0; names && i < MIN(names->len, TRACEBACK_FILES); i++) {
        g_autofree char *path = g_build_filename(step_spool, names->pdata[i], NULL);
        g_autoptr(FILE) file = file_open_regular(path, &err);
        struct traceback_head head;
        if (file && fread(&head, sizeof head, 1, file) == 1 && pid_of(&head, step_spool) == pid &&
            head.unix_ns + FATAL_WITHIN_NS >= unix_ns)
            return g_steal_pointer(&file);
    }
    return NULL;
}

/* NULL if there is none. */
static char **read_lines(const char *step_spool, int pid, uint64_t unix_ns)
{
    g_autoptr(FILE) file = open_traceback(step_spool, pid, unix_ns);
    if (!file)
        return NULL;
    g_autofree char *bytes = g_malloc(MAX_TRACEBACK_BYTES);
    g_autofree char *text =
        g_utf8_make_valid(bytes, (gssize)fread(bytes, 1, MAX_TRACEBACK_BYTES, file));
    g_autoptr(GRegex) noise = g_regex_new(NOISE, G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(noise, text, -1, 0, "", 0, NULL);
    return g_strsplit(plain, "\n", -1);
}

static struct part_frame frame_of_match(const GMatchInfo *match)
{
    g_auto(GStrv) pieces = g_match_info_fetch_all(match);
    struct script_line line = {.line = (uint32_t)strtoul(pieces[2], NULL, 10)};
    g_strlcpy(line.file, pieces[1], sizeof line.file);
    g_strlcpy(line.function, pieces[3], sizeof line.function);
    return frame_of_script(&line);
}

/* Those that follow a mark, which are indented. Returns the line after them. */
static char **read_frames(char **line, bool is_innermost_first, GArray *frames)
{
    g_autoptr(GRegex) frame = g_regex_new(FRAME, 0, 0, NULL);
    for (; *line && **line == ' '; line++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(frame, *line, 0, &match))
            continue;
        struct part_frame found = frame_of_match(match);
        g_array_insert_val(frames, is_innermost_first ? frames->len : 0, found);
    }
    return line;
}

static bool has_led_to_another(char **line)
{
    for (; *line && !g_str_has_suffix(*line, EXCEPTION_MARK); line++) {
        if (g_regex_match_simple(CHAIN, *line, 0, 0))
            return true;
    }
    return false;
}

/* Only its type is taken, since its message may have the user's data in it. */
static bool read_exception(char **line, GArray *frames, struct part_failure *failure)
{
    g_autoptr(GRegex) exception = g_regex_new(EXCEPTION, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    line = read_frames(line, false, frames);
    if (!*line || !frames->len || has_led_to_another(line) ||
        !name_is_listed_exactly(
            OUTERMOST_FUNCTIONS,
            g_array_index(frames, struct part_frame, frames->len - 1).function) ||
        !g_regex_match(exception, *line, 0, &match))
        return false;
    g_autofree char *type = g_match_info_fetch(match, 0);
    g_strlcpy(failure->exception, type, sizeof failure->exception);
    return true;
}

/* After an exception Python exits with 1, or mpi4py aborts with that. */
GArray *traceback_read(const char *step_spool, int pid, struct part_failure *failure)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(struct part_frame));
    bool is_fault = failure->cause == FAILED_BY_FAULT;
    bool may_be_exception = failure->number == 1 &&
                            (failure->cause == FAILED_BY_EXIT || failure->cause == FAILED_BY_ABORT);
    g_auto(GStrv) lines =
        is_fault || may_be_exception ? read_lines(step_spool, pid, failure->unix_ns) : NULL;
    for (char **line = lines; line && *line && !frames->len; line++) {
        if (is_fault && g_str_has_prefix(*line, FAULT_MARK))
            read_frames(line + 1, true, frames);
        else if (!is_fault && g_str_has_suffix(*line, EXCEPTION_MARK) &&
                 !read_exception(line + 1, frames, failure))
            g_array_set_size(frames, 0);
    }
    return frames;
}
