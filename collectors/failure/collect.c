#include "collectors/collect.h"
#include "collectors/failure/first.h"
#include "collectors/failure/traceback.h"
#include "collectors/snapshot/snapshot.h"
#include "collectors/symbols/symbols.h"
#include "common/files.h"
#include "common/map.h"
#include "common/names.h"
#include "formats/clock.h"
#include "formats/containers.h"
#include "formats/record_walk.h"

/* An error handler of the program's may have jumped out, and left its note behind. */
#define FATAL_WITHIN_NS (30000 * NS_PER_MS)

/* A script that ends well may run programs that crash on purpose, as tests do. One counts if it has
 * had this share of the step's CPU time. */
#define NOTABLE_SHARE 0.1

/* They only pass on how others have ended. */
#define LAUNCHERS "srun mpirun* mpiexec* orte* prte* hydra_*"

/* A container's runtime ends as its first process has, which is the one that the step knows. */
static void pass_to_heirs(GArray *ends, const char *step_spool)
{
    for (guint i = 0; i < ends->len; i++) {
        struct process_end *end = &g_array_index(ends, struct process_end, i);
        g_autofree char *name = g_strdup_printf(HEIR_NAME_FORMAT, (long)end->pid);
        g_autofree char *guest_name = g_strdup_printf(GUEST_HEIR_NAME_FORMAT, (long)end->pid);
        pid_t guest = announced_pid(step_spool, guest_name);
        pid_t heir = guest ? guest : announced_pid(step_spool, name);
        int passed_on = WIFEXITED(end->wait_status) ? WEXITSTATUS(end->wait_status) - 128 : 0;
        if (guest && (is_fault(passed_on) || passed_on == SIGKILL))
            end->wait_status = W_EXITCODE(0, passed_on);
        end->pid = heir ? heir : end->pid;
    }
}

GArray *ends_read(const char *step_spool, const char *failed_tasks)
{
    GArray *ends = g_array_new(FALSE, FALSE, sizeof(struct process_end));
    g_autofree char *path = g_build_filename(step_spool, ENDS_FILE, NULL);
    g_autoptr(FILE) file = file_open_regular(path, &(struct error){""});
    struct process_end end;
    for (int i = 0; file && i < 2 * KEPT_ENDS && fread(&end, sizeof end, 1, file) == 1; i++) {
        TERMINATE(end.program);
        if (end.pid)
            g_array_append_val(ends, end);
    }
    for (const char *task = failed_tasks; strchr(task, ';'); task = strchr(task, ';') + 1) {
        end = (struct process_end){.cpu_ns = NOT_MEASURED};
        if (sscanf(task, "%9d %9d %19" G_GUINT64_FORMAT, &end.wait_status, &end.pid,
                   &end.unix_ns) == 3)
            g_array_append_val(ends, end);
    }
    pass_to_heirs(ends, step_spool);
    return ends;
}

const struct process_end *ends_find(const GArray *ends, int pid, uint64_t after_unix_ns)
{
    const struct process_end *found = NULL;
    for (guint i = 0; i < ends->len; i++) {
        const struct process_end *end = &g_array_index(ends, struct process_end, i);
        if (end->pid == pid && end->unix_ns >= (found ? found->unix_ns : after_unix_ns))
            found = end;
    }
    return found;
}

static void clear_rank(void *rank)
{
    g_array_unref(((struct failed_rank *)rank)->queries);
}

GArray *failed_ranks_create(void)
{
    GArray *failed = g_array_new(FALSE, FALSE, sizeof(struct failed_rank));
    g_array_set_clear_func(failed, clear_rank);
    return failed;
}

static void add_queries(GArray *queries, const struct record *record)
{
    for (guint i = 0; i < record->functions->len && !queries->len; i++) {
        const struct record_function *slot =
            &g_array_index(record->functions, struct record_function, i);
        if (slot->thread >= record->threads->len ||
            slot->call_site - 1 >= record->call_sites->len ||
            !is_in_call(&g_array_index(record->threads, struct record_thread, slot->thread), slot))
            continue;
        const struct record_call_site *site =
            &g_array_index(record->call_sites, struct record_call_site, slot->call_site - 1);
        struct symbol_query query = symbol_query_of(record, site->frames[0]);
        if (site->frame_count)
            g_array_append_val(queries, query);
    }
}

void failed_ranks_add(GArray *failed, const struct record *record, const struct part_rank *rank)
{
    const struct record_rank *own = &record->rank;
    if ((rank->flags & RANK_FINISHED) && (rank->flags & RANK_EXITED) && !rank->exit_code)
        return;
    struct failed_rank entry = {record->pid,
                                own->start_unix_ns,
                                {.rank = rank->rank},
                                g_array_new(FALSE, FALSE, sizeof(struct symbol_query))};
    struct part_failure *told = &entry.told;
    uint64_t end_unix_ns = rank->start_unix_ns + rank->elapsed_ns;
    SET_TEXT(told->run_key, rank->run_key);
    if (own->failed_unix_ns &&
        (own->has_aborted || own->failed_unix_ns + FATAL_WITHIN_NS > end_unix_ns)) {
        told->cause = own->has_aborted ? FAILED_BY_ABORT : FAILED_BY_MPI_ERROR;
        told->number = own->abort_code;
        told->unix_ns = own->failed_unix_ns;
        SET_TEXT(told->call, rank->last_call);
        add_queries(entry.queries, record);
    } else if (rank->flags & RANK_EXITED) {
        told->cause = FAILED_BY_EXIT;
        told->number = rank->exit_code;
        told->unix_ns = end_unix_ns;
    }
    g_array_append_val(failed, entry);
}

static struct part_failure failure_of_end(struct part_failure failure,
                                          const struct process_end *end)
{
    bool is_signalled = WIFSIGNALED(end->wait_status);
    failure.number = is_signalled ? WTERMSIG(end->wait_status) : WEXITSTATUS(end->wait_status);
    failure.cause = !is_signalled              ? FAILED_BY_EXIT
                    : is_fault(failure.number) ? FAILED_BY_FAULT
                                               : FAILED_BY_KILL;
    failure.unix_ns = end->unix_ns;
    return failure;
}

/* The first of one run. */
struct first {
    struct part_failure failure;
    int pid;
    const GArray *queries; /* may be NULL */
};

static void consider(struct map *firsts, struct first next)
{
    const char *key = next.failure.run_key;
    struct first *first = map_get(firsts, (struct map_key){key, strlen(key) + 1}, NULL);
    if (!first->pid) {
        *first = next;
        return;
    }
    bool are_together = first->failure.cause == FAILED_BY_KILL &&
                        next.failure.cause == FAILED_BY_KILL &&
                        MAX(first->failure.unix_ns, next.failure.unix_ns) -
                                MIN(first->failure.unix_ns, next.failure.unix_ns) <
                            KILLED_TOGETHER_NS;
    if (failure_order_ns(&next.failure) < failure_order_ns(&first->failure))
        *first = next;
    first->failure.flags |= are_together ? FAILURE_WAS_NOT_ALONE : 0;
}

/* What a rank has noted comes before how it then ended, but for a fault in its exit handlers. */
static void consider_ranks(struct map *firsts, const GArray *failed, const GArray *ends)
{
    for (guint i = 0; i < failed->len; i++) {
        const struct failed_rank *rank = &g_array_index(failed, struct failed_rank, i);
        const struct process_end *end = ends_find(ends, rank->pid, rank->start_unix_ns);
        struct part_failure failure = rank->told;
        if (end && (!failure.unix_ns || (failure.cause == FAILED_BY_EXIT && !failure.number)))
            failure = failure_of_end(failure, end);
        if (failure.unix_ns)
            consider(firsts, (struct first){failure, rank->pid, rank->queries});
    }
}

/* As a shell gives it. */
static int code_of(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

/* Scripts run many programs whose failure means nothing, such as grep. So a child's exit code
 * counts only if it was the last before the step's own, and the same. */
static bool is_cause(const struct process_end *end, const struct process_end *last_child,
                     const struct part_step *step, uint64_t cpu_ns)
{
    bool is_task = end->cpu_ns == NOT_MEASURED;
    bool is_passed_on =
        last_child && code_of(last_child->wait_status) == code_of(step->wait_status) &&
        last_child->unix_ns + KILLED_TOGETHER_NS >= step->start_unix_ns + step->elapsed_ns;
    if (is_task)
        return !is_passed_on;
    if (name_is_listed(LAUNCHERS, end->program))
        return false;
    bool is_notable = (double)end->cpu_ns >= NOTABLE_SHARE * (double)cpu_ns;
    /* A script that has gone on after a small crash has failed for the later reason. */
    bool has_other_cause = is_passed_on && end != last_child &&
                           WIFEXITED(last_child->wait_status) &&
                           code_of(step->wait_status) != code_of(end->wait_status) &&
                           end->unix_ns + KILLED_TOGETHER_NS < last_child->unix_ns;
    if (WIFSIGNALED(end->wait_status))
        return is_fault(WTERMSIG(end->wait_status))
                   ? is_notable || (step->wait_status && !has_other_cause)
                   : is_notable && WTERMSIG(end->wait_status) == SIGKILL && step->wait_status;
    return is_passed_on && end == last_child;
}

static void consider_others(struct map *firsts, const struct collection *collection,
                            const GArray *ends)
{
    const struct part_step *step = &collection->request->step;
    const struct process_end *last_child = NULL;
    for (guint i = 0; i < ends->len; i++) {
        const struct process_end *end = &g_array_index(ends, struct process_end, i);
        if (end->cpu_ns != NOT_MEASURED && (!last_child || end->unix_ns > last_child->unix_ns))
            last_child = end;
    }
    uint64_t cpu_ns = ends->len ? step_totals(collection).cpu_ns : 0;
    for (guint i = 0; i < ends->len; i++) {
        const struct process_end *end = &g_array_index(ends, struct process_end, i);
        /* A rank may also crash once it has told of a good end. */
        bool is_told = rank_of_pid(collection, GINT_TO_POINTER(end->pid)) >= 0 &&
                       !(WIFSIGNALED(end->wait_status) && is_fault(WTERMSIG(end->wait_status)));
        if (is_told || !is_cause(end, last_child, step, cpu_ns == NOT_MEASURED ? 0 : cpu_ns))
            continue;
        struct part_failure failure = failure_of_end((struct part_failure){.rank = NO_RANK}, end);
        SET_TEXT(failure.program, end->program);
        failure.flags |= end->cpu_ns == NOT_MEASURED ? 0 : FAILURE_OF_CHILD;
        consider(firsts, (struct first){failure, end->pid, NULL});
    }
}

/* The line that has called MPI, and those that it was inlined into. */
static GArray *frames_of_call(const struct first *first)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct part_frame));
    g_autoptr(FILE) answers =
        first->queries && first->queries->len ? symbols_look_up(first->queries) : NULL;
    for (struct part_place place; answers && fread(&place, sizeof place, 1, answers) == 1;) {
        struct part_frame frame = {.line = place.line};
        SET_TEXT(frame.function, place.caller);
        SET_TEXT(frame.module, place.module);
        SET_TEXT(frame.file, place.file);
        if (frame.function[0])
            g_array_append_val(frames, frame);
    }
    return snapshot_frames(frames);
}

static void write_first(struct first *first, const GArray *faults, const char *step_spool,
                        struct part_writer *writer)
{
    struct part_failure *failure = &first->failure;
    g_autoptr(GArray) of_call = frames_of_call(first);
    const GArray *frames = of_call;
    for (guint i = 0; failure->cause == FAILED_BY_FAULT && i < faults->len; i++) {
        const struct named_stack *stack = &g_array_index(faults, struct named_stack, i);
        if (stack->pid != first->pid)
            continue;
        frames = stack->frames;
        failure->flags |=
            stack->has_overflowed && failure->number == SIGSEGV ? FAILURE_OVERFLOWED_STACK : 0;
    }
    g_autoptr(GArray) traceback = traceback_read(step_spool, first->pid, failure);
    g_autoptr(GArray) of_script = snapshot_frames(traceback);
    frames = of_script->len ? of_script : frames;
    failure->stack = snapshot_stack_of(frames);
    snapshot_write_frames(frames, writer);
    part_write(writer, PART_FAILURE, failure, sizeof *failure);
}

void collect_failure(const struct collection *collection, struct part_writer *writer)
{
    g_autoptr(GArray) ends = ends_read(collection->spool, collection->request->failed_tasks);
    g_autoptr(map_t) firsts = map_create(sizeof(struct first), g_free);
    consider_ranks(firsts, collection->failed_ranks, ends);
    consider_others(firsts, collection, ends);
    if (!firsts->values->len)
        return;
    g_autoptr(GArray) faults = named_stacks_read(collection->spool, FAULTS_FILE);
    for (guint i = 0; i < firsts->values->len; i++)
        write_first(firsts->values->pdata[i], faults, collection->spool, writer);
}
