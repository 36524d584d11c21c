#include <fcntl.h>

#include "collectors/collect.h"
#include "collectors/samples/samples.h"
#include "collectors/snapshot/snapshot.h"
#include "common/hash.h"
#include "formats/frames.h"
#include "formats/programs.h"

/* A stack that is cut, and has only so many calls of one function, has run out of room. */
#define LEAST_RECURSION 3

#define LIVE_WAIT_MS 10000
#define LIVE_PAUSE_MS 20

GArray *snapshot_frames(const GArray *frames)
{
    GArray *sections = g_array_new(FALSE, FALSE, sizeof(struct part_snapshot_frame));
    guint count = MIN(frames->len, MAX_SNAPSHOT_DEPTH);
    uint64_t hash = 0;
    for (guint i = 0; i < count; i++) {
        const struct part_frame *frame = &g_array_index(frames, struct part_frame, i);
        hash = hash_add(hash_add(hash, hash_text(frame->function)), frame->line);
    }
    for (guint i = 0; i < count; i++) {
        struct part_snapshot_frame section = {
            .stack = hash | 1, .depth = i, .frame = g_array_index(frames, struct part_frame, i)};
        g_array_append_val(sections, section);
    }
    return sections;
}

/* The depth of the first frame that is kept. */
static size_t first_kept(const struct sampled_stack *stack, const GPtrArray *all)
{
    size_t first = 0;
    bool follows_user = false;
    enum kind kind = KIND_PROGRAM;
    for (size_t depth = stack->depth; depth-- > 0;) {
        const struct part_frame *frame = all->pdata[stack->frames[depth]];
        enum kind caller = kind;
        kind = kind_when_called(caller, kind_of_code(frame->function, frame->module, frame->flags));
        if (is_jobprofs(frame->module) || (frame->flags & FRAME_MARKS)) {
            kind = caller;
            continue;
        }
        if (is_users_frame(frame, kind) || follows_user || (kind == KIND_MPI && caller != KIND_MPI))
            first = depth;
        follows_user = is_users_frame(frame, kind);
    }
    return first;
}

static bool is_same_line(const struct part_frame *one, const struct part_frame *other)
{
    return one->line == other->line && g_str_equal(one->function, other->function);
}

/* MPI's functions have several names, and in a static program our wrappers have one more. */
static void name_plainly(struct part_frame *frame)
{
    size_t extra = g_str_has_prefix(frame->function, "PMPI_")          ? strlen("P")
                   : g_str_has_prefix(frame->function, "jobprof_MPI_") ? strlen("jobprof_")
                                                                       : 0;
    memmove(frame->function, frame->function + extra, sizeof frame->function - extra);
}

static struct named_stack trimmed(const struct sampled_stack *sampled,
                                  const struct sampled_stack *stack, const GPtrArray *all)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct part_frame));
    unsigned repeats = 0;
    for (size_t depth = first_kept(stack, all); depth < stack->depth; depth++) {
        struct part_frame frame = *(struct part_frame *)all->pdata[stack->frames[depth]];
        bool is_system = kind_of_code(frame.function, frame.module, frame.flags) == KIND_SYSTEM;
        bool is_repeat =
            frames->len &&
            is_same_line(&frame, &g_array_index(frames, struct part_frame, frames->len - 1));
        repeats += is_repeat;
        name_plainly(&frame);
        if (!is_repeat && !(frame.flags & FRAME_MARKS) && !is_jobprofs(frame.module) &&
            !(is_system && frames->len))
            g_array_append_val(frames, frame);
    }
    struct named_stack named = {
        (int)sampled->owner, (unsigned)sampled->samples,
        (sampled->flags & STACK_UNREADABLE) ||
            ((sampled->flags & STACK_CUT) && repeats >= LEAST_RECURSION && frames->len <= 3),
        "", snapshot_frames(frames)};
    g_strlcpy(named.program,
              ((struct part_frame *)all->pdata[stack->frames[stack->depth - 1]])->function,
              sizeof named.program);
    return named;
}

static void clear_stack(void *stack)
{
    g_array_unref(((struct named_stack *)stack)->frames);
}

GArray *named_stacks_read(const char *step_spool, const char *name)
{
    GArray *stacks = g_array_new(FALSE, FALSE, sizeof(struct named_stack));
    g_array_set_clear_func(stacks, clear_stack);
    struct samples_file *file = samples_read(step_spool, name);
    if (!file)
        return stacks;
    struct naming *naming = naming_create(file, true);
    struct sampled_stack *stack = g_malloc0(stack_bytes(MAX_SAMPLE_DEPTH));
    for (guint i = 0; i < file->stacks->len; i++) {
        naming_translate(naming, file->stacks->pdata[i], stack);
        struct named_stack named = trimmed(file->stacks->pdata[i], stack, naming_frames(naming));
        if (named.frames->len)
            g_array_append_val(stacks, named);
        else
            clear_stack(&named);
    }
    g_free(stack);
    naming_free(naming);
    samples_free(file);
    return stacks;
}

void snapshot_write_frames(const GArray *frames, struct part_writer *writer)
{
    for (guint i = 0; i < frames->len; i++)
        part_write(writer, PART_SNAPSHOT_FRAME,
                   &g_array_index(frames, struct part_snapshot_frame, i),
                   sizeof(struct part_snapshot_frame));
}

static struct part_snapshot_thread thread_of(const struct named_stack *stack, int rank)
{
    if ((uint32_t)stack->pid & LAUNCHED_RANK)
        rank = (int)((uint32_t)stack->pid & ~LAUNCHED_RANK);
    struct part_snapshot_thread thread = {
        .stack = snapshot_stack_of(stack->frames), .rank = rank, .threads = stack->threads};
    SET_TEXT(thread.program, stack->program);
    return thread;
}

static bool is_new(struct map *seen, uint64_t stack)
{
    bool *was_seen = map_get(seen, KEY(stack), NULL);
    bool is_so = !*was_seen;
    *was_seen = true;
    return is_so;
}

/* The watcher has it taken, since Yama lets only that one's children read a script's stack. It also
 * keeps the sampler's memory out of the job's limit. Returns false if the step has no watcher. */
static bool ask_for_snapshot(const char *step_spool, const char *path)
{
    g_autofree char *pipe_path = g_build_filename(step_spool, PROGRAM_NOTES_FILE, NULL);
    struct program_note note = {.event = WANTS_SNAPSHOT};
    unlink(path);
    int pipe = open(pipe_path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (pipe < 0)
        return false;
    struct flock lock = {.l_type = F_WRLCK};
    bool is_asked = write(pipe, &note, sizeof note) == sizeof note;
    for (int ms = 0; is_asked && ms < LIVE_WAIT_MS && access(path, F_OK) != 0;
         ms += LIVE_PAUSE_MS) {
        is_asked = fcntl(pipe, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
        lock = (struct flock){.l_type = F_WRLCK};
        g_usleep((gulong)LIVE_PAUSE_MS * 1000);
    }
    close(pipe);
    return is_asked;
}

void snapshot_add_live(struct live *live, guint first_row, const char *step_spool)
{
    g_autofree char *path = g_build_filename(step_spool, LIVE_SNAPSHOT_FILE, NULL);
    if (live->rows->len == first_row || !ask_for_snapshot(step_spool, path))
        return;
    g_autoptr(GArray) stacks = named_stacks_read(step_spool, LIVE_SNAPSHOT_FILE);
    g_autoptr(map_t) sent = map_create(sizeof(bool), g_free);
    for (guint i = 0; i < stacks->len; i++) {
        const struct named_stack *stack = &g_array_index(stacks, struct named_stack, i);
        for (guint j = first_row; j < live->rows->len; j++) {
            const struct live_row *row = &g_array_index(live->rows, struct live_row, j);
            if (row->world_size && row->pid != stack->pid)
                continue;
            struct part_snapshot_thread thread =
                thread_of(stack, row->world_size ? row->rank : NO_RANK);
            live_run_key(thread.run_key, row);
            g_array_append_val(live->threads, thread);
            if (is_new(sent, thread.stack))
                g_array_append_vals(live->frames, stack->frames->data, stack->frames->len);
        }
    }
}

/* A step that has ended well has got over its stall. */
void collect_snapshot(const struct collection *collection, struct part_writer *writer)
{
    const struct part_step *step = &collection->request->step;
    if (!step->wait_status && !(step->flags & STEP_END_UNSEEN) && !collection->failed_ranks->len)
        return;
    g_autoptr(GArray) stacks = named_stacks_read(collection->spool, SNAPSHOT_FILE);
    g_autoptr(map_t) written = map_create(sizeof(bool), g_free);
    uint64_t still_ns = excess(step->start_unix_ns + step->elapsed_ns,
                               collection->watch->watch.still_since_unix_ns);
    for (guint i = 0; i < stacks->len; i++) {
        const struct named_stack *stack = &g_array_index(stacks, struct named_stack, i);
        void *pid = GINT_TO_POINTER(stack->pid);
        struct part_snapshot_thread thread = thread_of(stack, rank_of_pid(collection, pid));
        thread.still_ns = MIN(still_ns, step->elapsed_ns);
        SET_TEXT(thread.run_key, g_hash_table_lookup(collection->run_keys_by_pid, pid));
        if (is_new(written, thread.stack))
            snapshot_write_frames(stack->frames, writer);
        part_write(writer, PART_SNAPSHOT_THREAD, &thread, sizeof thread);
    }
}
