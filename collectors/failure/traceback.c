#include "collectors/failure/traceback.h"

#include "common/files.h"
#include "formats/clock.h"
#include "formats/frames.h"
#include "formats/record_walk.h"
#include "formats/script.h"

/* Of the process's end. An earlier one is of an exception that it has survived. */
#define FATAL_WITHIN_NS (10000 * NS_PER_MS)

/* PyTorch begins each line with its rank, and a terminal gets colours. */
#define NOISE "^\\[rank[0-9]+\\]: ?|\\e\\[[0-9;]*m"
#define FRAME "^  File \"(.*)\", line ([0-9]{1,9}),? in (.+)$"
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

/* From its last mark on, for g_free; NULL if there is none. */
static char *read_text(const char *step_spool, int pid, const struct part_failure *failure)
{
    g_autoptr(FILE) file = open_traceback(step_spool, pid, failure->unix_ns);
    if (!file)
        return NULL;
    g_autofree char *text = g_malloc(MAX_TRACEBACK_BYTES + 1);
    text[fread(text, 1, MAX_TRACEBACK_BYTES, file)] = '\0';
    const char *mark =
        g_strrstr(text, failure->cause == FAILED_BY_FAULT ? FAULT_MARK : EXCEPTION_MARK);
    return mark ? g_utf8_make_valid(mark, -1) : NULL;
}

static struct part_frame frame_of_match(const GMatchInfo *match)
{
    g_auto(GStrv) pieces = g_match_info_fetch_all(match);
    struct script_line line = {.line = (uint32_t)strtoul(pieces[2], NULL, 10)};
    g_strlcpy(line.file, pieces[1], sizeof line.file);
    g_strlcpy(line.function, pieces[3], sizeof line.function);
    return frame_of_script(&line);
}

/* The frames are indented. Of what follows them only the exception's type is taken, since its
 * message may have the user's data in it. */
GArray *traceback_read(const char *step_spool, int pid, struct part_failure *failure)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(struct part_frame));
    g_autofree char *text = read_text(step_spool, pid, failure);
    if (!text || failure->cause == FAILED_BY_KILL)
        return frames;
    g_autoptr(GRegex) noise = g_regex_new(NOISE, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GRegex) frame = g_regex_new(FRAME, 0, 0, NULL);
    g_autoptr(GRegex) exception = g_regex_new(EXCEPTION, 0, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(noise, text, -1, 0, "", 0, NULL);
    g_auto(GStrv) lines = g_strsplit(plain, "\n", -1);
    char **line = lines + 1;
    for (; *line && **line == ' '; line++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(frame, *line, 0, &match))
            continue;
        struct part_frame found = frame_of_match(match);
        g_array_insert_val(frames, failure->cause == FAILED_BY_FAULT ? frames->len : 0, found);
    }
    g_autoptr(GMatchInfo) match = NULL;
    if (*line && failure->cause != FAILED_BY_FAULT && g_regex_match(exception, *line, 0, &match)) {
        g_autofree char *type = g_match_info_fetch(match, 0);
        g_strlcpy(failure->exception, type, sizeof failure->exception);
    }
    return frames;
}
