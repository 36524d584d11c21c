#include "formats/record_walk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/containers.h"

pid_t announced_pid(const char *step_spool, const char *name)
{
    char path[PATH_MAX];
    char pid[10] = "";
    snprintf(path, sizeof path, "%s/" PID_NOTE_PREFIX "%.*s", step_spool, (int)strcspn(name, "."),
             name);
    return readlink(path, pid, sizeof pid - 1) > 0 ? (pid_t)strtol(pid, NULL, 10) : 0;
}

pid_t record_pid(const char *step_spool, const char *file_name)
{
    int pid = 0;
    if (is_record_of_guest(file_name))
        return announced_pid(step_spool, file_name);
    return sscanf(file_name, RECORD_PREFIX "%9d", &pid) == 1 ? pid : 0;
}

struct chain {
    const char *mark;
    unsigned least_segments;
    unsigned most_segments;
    size_t segment_bytes;
    size_t alignment;
};

static bool walk_segment(const char *bytes, size_t length, size_t alignment, record_visitor *visit,
                         void *context)
{
    const struct record_segment *segment = (const void *)bytes;
    if (length < sizeof *segment || segment->format != RECORD_FORMAT ||
        memcmp(segment->magic, RECORD_MAGIC, sizeof segment->magic) != 0)
        return false;
    size_t offset = sizeof *segment;
    while (offset + sizeof(struct section) <= length) {
        const struct section *section = (const void *)(bytes + offset);
        if (section->size == 0)
            return true;
        if (section->size % alignment || section->size > length - offset)
            return false;
        if (section->version == SECTION_VERSION)
            visit(context, section);
        offset += section->size;
    }
    /* Sections reach to the end only in a full segment, whose size is a power of two. */
    return offset == length && (length & (length - 1)) == 0;
}

static int walk(const char *path, const struct chain *chain, record_visitor *visit, void *context,
                struct error *err)
{
    /* Reading, unlike mapping, is safe from truncation. pread refuses a pipe. */
    static _Alignas(RECORD_ALIGNMENT) char bytes[LOG_SEGMENT_MAX_BYTES];
    for (unsigned number = 0; number < chain->most_segments; number++) {
        bool is_further = number >= chain->least_segments;
        char name[PATH_MAX + 16];
        snprintf(name, sizeof name, "%s.%s%u", path, chain->mark, number);
        int file = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (file < 0)
            return is_further && errno == ENOENT ? 0 : fail(err, "cannot read %s: %m", name);
        ssize_t length = pread(file, bytes, chain->segment_bytes, 0);
        close(file);
        /* The process may have been killed while it made a further segment. */
        if (is_further && (length == 0 || (length > 0 && bytes[0] == '\0')))
            return 0;
        if (length < 0 || !walk_segment(bytes, (size_t)length, chain->alignment, visit, context))
            return fail(err, "%s is damaged, or in another format", name);
    }
    return 0;
}

int record_walk(const char *path, unsigned segments, record_visitor *visit, void *context,
                struct error *err)
{
    struct chain totals = {"", 1, segments, RECORD_SEGMENT_MAX_BYTES, RECORD_ALIGNMENT};
    return walk(path, &totals, visit, context, err);
}

int record_walk_log(const char *path, record_visitor *visit, void *context, struct error *err)
{
    static const struct chain log = {LOG_SEGMENT_MARK, 0, LOG_MAX_SEGMENTS, LOG_SEGMENT_MAX_BYTES,
                                     LOG_ALIGNMENT};
    return walk(path, &log, visit, context, err);
}
