#include "server/ingest/sacct.h"

#include <stdlib.h>
#include <string.h>

#include "common/root/root.h"
#include "server/server.h"

#define MAX_LOGGED_LINES 20
#define ABSENT (-1)

#define GOOD_COMMAND                                                                               \
    "SLURM_TIME_FORMAT=%%s sacct --allusers --allocations --duplicates --parsable2 --noconvert "   \
    "--format=Cluster,JobID,JobIDRaw,User,Account,Partition,State,Start,End,Suspended,AllocCPUS,"  \
    "NNodes,NodeList,JobName"

enum column {
    JOB_ID,
    USER,
    STATE,
    START,
    END,
    CPUS,
    CLUSTER, /* the first that may be absent */
    RAW_ID,
    UID,
    NAME,
    ACCOUNT,
    PARTITION,
    NODE_LIST,
    NODES,
    TRES,
    ELAPSED,
    ELAPSED_RAW,
    SUSPENDED,
    TIME_LIMIT,
    RESTARTS,
    COLUMNS
};

static const char *const titles[COLUMNS][2] = {
    [JOB_ID] = {"JobID"},
    [USER] = {"User"},
    [STATE] = {"State"},
    [START] = {"Start"},
    [END] = {"End"},
    [CPUS] = {"AllocCPUS", "NCPUS"},
    [CLUSTER] = {"Cluster"},
    [RAW_ID] = {"JobIDRaw"},
    [UID] = {"UID"},
    [NAME] = {"JobName"},
    [ACCOUNT] = {"Account"},
    [PARTITION] = {"Partition"},
    [NODE_LIST] = {"NodeList"},
    [NODES] = {"NNodes", "AllocNodes"},
    [TRES] = {"AllocTRES"},
    [ELAPSED] = {"Elapsed"},
    [ELAPSED_RAW] = {"ElapsedRaw"},
    [SUSPENDED] = {"Suspended"},
    [TIME_LIMIT] = {"Timelimit"},
    [RESTARTS] = {"Restarts"},
};

/* sacct quotes nothing, so these may hold the delimiter. */
static const char *const free_titles[] = {"JobName",     "Comment", "AdminComment", "SystemComment",
                                          "Constraints", "Extra",   "SubmitLine",   "WorkDir",
                                          "StdIn",       "StdOut",  "StdErr",       "WCKey"};

static const char *const ended_states[] = {"COMPLETED",     "FAILED",    "CANCELLED", "TIMEOUT",
                                           "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED", "DEADLINE",
                                           "BOOT_FAIL",     "REQUEUED",  "RESIZING"};
static const char *const unended_states[] = {"PENDING", "RUNNING", "SUSPENDED", "REVOKED"};

struct header {
    char delimiter[16]; /* empty until there is a header */
    int width;
    int places[COLUMNS];
    int first_free;
    int last_free;
    bool has_records; /* have followed it */
};

/* NULL if the list lacks it, in any letter case. */
static const char *find_word(const char *const *list, size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++) {
        if (list[i] && g_ascii_strcasecmp(list[i], word) == 0)
            return list[i];
    }
    return NULL;
}

#define FIND_WORD(list, word) find_word(list, G_N_ELEMENTS(list), word)

/* Whether the line is a header. What follows its first title is the delimiter, which sacct lets one
 * choose. */
static bool read_header(struct header *header, const char *line)
{
    struct header read = {.first_free = ABSENT};
    const char *start = line + strspn(line, G_CSET_A_2_Z G_CSET_a_2_z);
    size_t length = strcspn(start, G_CSET_A_2_Z G_CSET_a_2_z);
    if (start == line || !length || length >= sizeof read.delimiter)
        return false;
    g_strlcpy(read.delimiter, start, length + 1);
    /* Spaces alone pad the columns of sacct without --parsable2, which cuts what is too long. */
    g_auto(GStrv) marks = g_strsplit(read.delimiter, " ", -1);
    g_autofree char *delimiter = g_strjoinv("", marks);
    if (!*delimiter)
        return false;
    g_strlcpy(read.delimiter, delimiter, sizeof read.delimiter);
    g_auto(GStrv) fields = g_strsplit(line, read.delimiter, -1);
    for (int column = 0; column < COLUMNS; column++)
        read.places[column] = ABSENT;
    for (; fields[read.width]; read.width++) {
        const char *title = g_strstrip(fields[read.width]);
        for (int column = 0; column < COLUMNS; column++) {
            if (read.places[column] == ABSENT && FIND_WORD(titles[column], title))
                read.places[column] = read.width;
        }
        if (FIND_WORD(free_titles, title)) {
            read.first_free = read.first_free == ABSENT ? read.width : read.first_free;
            read.last_free = read.width;
        }
    }
    if (read.places[JOB_ID] == ABSENT && read.places[RAW_ID] == ABSENT)
        return false;
    *header = read;
    return true;
}

static int check_header(const struct header *header, const char *cluster, struct error *err)
{
    const int *places = header->places;
    g_autoptr(GString) missing = g_string_new(NULL);
    for (int column = 0; column < CLUSTER; column++) {
        bool has_other = (column == CPUS && places[TRES] != ABSENT) ||
                         (column == END && MAX(places[ELAPSED], places[ELAPSED_RAW]) != ABSENT);
        if (places[column] == ABSENT && !has_other)
            g_string_append_printf(missing, missing->len ? ",%s" : "%s", titles[column][0]);
    }
    if (missing->len)
        return fail(err, "columns are missing: add %s to sacct's --format", missing->str);
    if (places[CLUSTER] == ABSENT && !cluster)
        return fail(err, "there is no column Cluster: add it to sacct's --format, or name the "
                         "cluster with --cluster");
    return 0;
}

/* Gives each column its text, or "". Fields past the header's number are pieces of a free text, so
 * the columns after that are counted from the line's end. Returns the name, for g_free. */
static char *place_fields(const struct header *header, char **fields, const char **texts,
                          struct error *err)
{
    int surplus = (int)g_strv_length(fields) - header->width;
    if (surplus < 0 || (surplus && header->first_free == ABSENT)) {
        fail(err, "it has %d fields, and the header has %d", header->width + surplus,
             header->width);
        return NULL;
    }
    if (surplus && g_str_equal(header->delimiter, ",")) {
        fail(err, "a field has a comma, as lists of nodes do; leave out sacct's --delimiter");
        return NULL;
    }
    for (int column = 0; column < COLUMNS; column++) {
        int place = header->places[column];
        if (column == NAME)
            continue;
        if (surplus && header->first_free < place && place < header->last_free) {
            fail(err,
                 "a text has \"%s\" in it; put JobName last in sacct's --format, and leave "
                 "out other free texts",
                 header->delimiter);
            return NULL;
        }
        place += place > header->last_free ? surplus : 0;
        texts[column] = place == ABSENT ? "" : g_strstrip(fields[place]);
    }
    int place = header->places[NAME];
    if (place == ABSENT || (surplus && header->first_free != header->last_free))
        return g_strdup("");
    GString *name = g_string_new(fields[place]);
    for (int i = 1; i <= surplus; i++)
        g_string_append(g_string_append(name, header->delimiter), fields[place + i]);
    return g_string_free(name, FALSE);
}

static bool parse_number(const char *text, int64_t *number)
{
    return g_ascii_string_to_signed(text, 10, 0, G_MAXUINT32, number, NULL);
}

/* Leaves the number alone if the field is empty. */
static int read_number(const char **texts, enum column column, int64_t *number, struct error *err)
{
    if (!*texts[column] || parse_number(texts[column], number))
        return 0;
    return fail(err, "%s is \"%.40s\", and not a whole number%s", titles[column][0], texts[column],
                g_str_has_suffix(texts[column], "K") ? "; give sacct --noconvert" : "");
}

/* [DAYS-][HOURS:]MINUTES:SECONDS. */
static bool parse_duration(const char *text, int64_t *seconds)
{
    static const int64_t factors[] = {1, 60, 3600, SECONDS_PER_DAY};
    g_auto(GStrv) parts = g_strsplit_set(text, "-:", -1);
    guint count = g_strv_length(parts);
    if (count < 2 || count > G_N_ELEMENTS(factors) ||
        (count == G_N_ELEMENTS(factors)) != (strchr(text, '-') != NULL))
        return false;
    int64_t sum = 0;
    for (guint i = 0; i < count; i++) {
        int64_t part = 0;
        if (!parse_number(parts[count - 1 - i], &part))
            return false;
        sum += part * factors[i];
    }
    *seconds = sum;
    return true;
}

static int read_duration(const char **texts, enum column column, int64_t *seconds,
                         struct error *err)
{
    if (!*texts[column] || parse_duration(texts[column], seconds))
        return 0;
    return fail(err, "%s is \"%.40s\", and not like 1-02:03:04", titles[column][0], texts[column]);
}

/* Whether the zone's clocks showed that time twice, or never. The time is read as if in UTC. */
static bool is_ambiguous(GTimeZone *zone, int64_t clock)
{
    int standard = g_time_zone_find_interval(zone, G_TIME_TYPE_STANDARD, clock);
    return standard < 0 || standard != g_time_zone_find_interval(zone, G_TIME_TYPE_DAYLIGHT, clock);
}

static int read_time(const char **texts, enum column column, struct accounting *accounting,
                     int64_t *time, struct error *err)
{
    const char *text = texts[column];
    /* Seconds since 1970 have had ten digits since 2001, so a shorter number is something else. */
    if (strlen(text) == strlen("1767225600") && parse_number(text, time))
        return 0;
    g_autoptr(GDateTime) local = g_date_time_new_from_iso8601(text, accounting->zone);
    if (!local)
        return fail(err,
                    "%s is \"%.40s\", and not like 2026-01-05T10:00:00; run sacct with "
                    "SLURM_TIME_FORMAT=%%s",
                    titles[column][0], text);
    *time = g_date_time_to_unix(local);
    g_autoptr(GDateTime) with_offset = g_date_time_new_from_iso8601(text, NULL);
    accounting->has_local_times |= !with_offset;
    int64_t clock = 0;
    if (!with_offset && time_parse(text, &clock) && is_ambiguous(accounting->zone, clock))
        return fail(err,
                    "%s is %.40s, in an hour that a change of the clocks repeats or skips; "
                    "run sacct with SLURM_TIME_FORMAT=%%s",
                    titles[column][0], text);
    return 0;
}

static int read_times(struct allocation *job, const char **texts, struct accounting *accounting,
                      struct error *err)
{
    int64_t elapsed_s = -1;
    /* It may be a word, such as UNLIMITED. */
    parse_duration(texts[TIME_LIMIT], &job->time_limit_s);
    if (read_time(texts, START, accounting, &job->start, err) < 0 ||
        read_duration(texts, SUSPENDED, &job->suspended_s, err) < 0 ||
        read_duration(texts, ELAPSED, &elapsed_s, err) < 0 ||
        read_number(texts, ELAPSED_RAW, &elapsed_s, err) < 0)
        return -1;
    if (!*texts[END] && elapsed_s >= 0)
        job->end = job->start + elapsed_s + job->suspended_s;
    else if (read_time(texts, END, accounting, &job->end, err) < 0)
        return -1;
    if (job->end < job->start)
        return fail(err, "End is before Start");
    if (!*texts[SUSPENDED] && elapsed_s >= 0)
        job->suspended_s = MAX(job->end - job->start - elapsed_s, 0);
    return 0;
}

/* AllocTRES is like "billing=8,cpu=8,mem=16G,node=2". */
static int read_size(struct allocation *job, const char **texts, struct error *err)
{
    g_auto(GStrv) resources = g_strsplit(texts[TRES], ",", -1);
    const char *counts[COLUMNS] = {[CPUS] = texts[CPUS], [NODES] = texts[NODES]};
    for (char **resource = resources; *resource; resource++) {
        if (g_str_has_prefix(*resource, "cpu="))
            counts[CPUS] = strchr(*resource, '=') + 1;
        else if (g_str_has_prefix(*resource, "node="))
            counts[NODES] = strchr(*resource, '=') + 1;
    }
    if (!*texts[CPUS] && *texts[NODE_LIST] && !*counts[CPUS])
        return fail(err, "it has nodes, and no number of CPUs");
    return read_number(counts, CPUS, &job->cpus, err) < 0
               ? -1
               : read_number(counts, NODES, &job->nodes, err);
}

/* JobID is like 42, 42_7 for an array's element, or 42+1 for a component. */
static int read_id(struct allocation *job, const char **texts, struct error *err)
{
    const char *id = texts[JOB_ID];
    g_auto(GStrv) parts = g_strsplit_set(id, "_+", 2);
    int64_t index = 0;
    if (!parts[0] || !parse_number(parts[0], &job->id) ||
        (parts[1] && !parse_number(parts[1], &index)))
        return fail(err, "JobID is \"%.40s\", and not like 42, 42_7 or 42+1", id);
    if (!strchr(id, '_')) {
        job->component = index;
        return 0;
    }
    if (!*texts[RAW_ID])
        return fail(err, "%s is an array's element: add JobIDRaw to sacct's --format", id);
    return read_number(texts, RAW_ID, &job->id, err);
}

static const char *keep(struct accounting *accounting, const char *text)
{
    return *text ? g_string_chunk_insert_const(accounting->texts, text) : NULL;
}

static bool never_started(const char **texts)
{
    static const char *const no_times[] = {"None", "Unknown"};
    return FIND_WORD(no_times, texts[START]) || FIND_WORD(no_times, texts[END]) ||
           g_ascii_strcasecmp(texts[NODE_LIST], "None assigned") == 0 || strchr(texts[JOB_ID], '[');
}

/* Returns 0 for a job that has not ended, or never ran, and else 1. */
static int read_allocation(struct allocation *job, const char **texts,
                           struct accounting *accounting, struct error *err)
{
    /* It may go on, as in "CANCELLED by 5000". */
    g_autofree char *state = g_strndup(texts[STATE], strcspn(texts[STATE], " "));
    if (FIND_WORD(unended_states, state))
        return 0;
    if (!(job->state = FIND_WORD(ended_states, state)))
        return fail(err, "State is \"%.40s\", which is none of Slurm's", texts[STATE]);
    if (never_started(texts))
        return 0;
    if (read_id(job, texts, err) < 0 || read_times(job, texts, accounting, err) < 0 ||
        read_size(job, texts, err) < 0 || read_number(texts, UID, &job->uid, err) < 0 ||
        read_number(texts, RESTARTS, &job->attempt, err) < 0)
        return -1;
    /* Slurm gives a job that was cancelled in the queue a start, and the CPUs that it asked for. */
    bool only_waited =
        !*texts[NODE_LIST] && job->start == job->end && g_str_equal(job->state, "CANCELLED");
    return job->cpus && !only_waited;
}

static int read_line(struct accounting *accounting, const struct header *header, const char *line,
                     size_t number, struct error *err)
{
    g_auto(GStrv) fields = g_strsplit(line, header->delimiter, -1);
    const char *texts[COLUMNS] = {0};
    g_autofree char *name = place_fields(header, fields, texts, err);
    if (!name)
        return -1;
    bool is_step = strchr(texts[JOB_ID], '.') && !*texts[USER];
    if (is_step)
        return 0;
    struct allocation job = {.line = number, .uid = UNKNOWN_UID};
    int has_ended = read_allocation(&job, texts, accounting, err);
    accounting->unended += has_ended == 0;
    if (has_ended <= 0)
        return has_ended;
    job.cluster = *texts[CLUSTER] ? keep(accounting, texts[CLUSTER]) : accounting->cluster;
    job.array_id = strchr(texts[JOB_ID], '_') ? keep(accounting, texts[JOB_ID]) : NULL;
    job.user = keep(accounting, texts[USER]);
    job.name = keep(accounting, name);
    job.account = keep(accounting, texts[ACCOUNT]);
    job.partition = keep(accounting, texts[PARTITION]);
    job.node_list = keep(accounting, texts[NODE_LIST]);
    g_array_append_val(accounting->allocations, job);
    return 0;
}

void accounting_refuse(struct accounting *accounting, size_t line, const struct error *cause)
{
    if (accounting->refused++ < MAX_LOGGED_LINES)
        log_line("%s, line %zu: %s", accounting->source, line, cause->text);
}

/* An empty line, or sacct's own message from a saved 2>&1. */
static bool is_no_record(const struct header *header, const char *line)
{
    g_autofree char *blanks = g_strconcat(" \t", header->delimiter, NULL);
    return !line[strspn(line, blanks)] || g_str_has_prefix(line, "sacct: ");
}

/* A job's name may have a newline. */
static bool is_rest_of_name(const struct header *header, const char *line)
{
    return header->has_records && header->places[NAME] == header->width - 1 &&
           !strstr(line, header->delimiter);
}

int sacct_read(struct accounting *accounting, FILE *input, struct error *err)
{
    struct header header = {0};
    g_autofree char *buffer = NULL;
    size_t capacity = 0;
    accounting->allocations = g_array_new(FALSE, FALSE, sizeof(struct allocation));
    accounting->texts = g_string_chunk_new(MIB);
    for (size_t number = 1; getline(&buffer, &capacity, input) >= 0; number++) {
        char *line =
            buffer + (g_str_has_prefix(buffer, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
        for (size_t end = strlen(line); end && strchr("\r\n", line[end - 1]); end--)
            line[end - 1] = '\0';
        /* A file that cron adds to has a header for each day. A record always has a digit, which
         * no title has, so a job's name cannot pass for one. */
        if (!strpbrk(line, G_CSET_DIGITS) && read_header(&header, line + strspn(line, " "))) {
            if (check_header(&header, accounting->cluster, err) < 0)
                return fail(err, "%s, line %zu: %s", accounting->source, number, err->text);
        } else if (*header.delimiter && !is_no_record(&header, line) &&
                   !is_rest_of_name(&header, line)) {
            if (read_line(accounting, &header, line, number, err) < 0)
                accounting_refuse(accounting, number, err);
            else
                header.has_records = true;
        }
    }
    if (ferror(input))
        return fail(err, "cannot read %s: %m", accounting->source);
    if (!*header.delimiter)
        return fail(err,
                    "%s has no header like JobID|User|..., in UTF-8. Make it with: " GOOD_COMMAND,
                    accounting->source);
    return 0;
}

void accounting_clear(struct accounting *accounting)
{
    g_clear_pointer(&accounting->allocations, g_array_unref);
    g_clear_pointer(&accounting->texts, g_string_chunk_free);
}
