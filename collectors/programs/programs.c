#include "collectors/programs/programs.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "collectors/failure/failure.h"
#include "formats/clock.h"
#include "formats/fields.h"
#include "formats/programs.h"

/* Large pipes count against a limit of the user's, so ours grows only for a step that needs it. */
#define MOST_PIPE_BYTES (1 << 20)
#define USUAL_PAUSE_NS (250 * NS_PER_MS)
#define BUSY_PAUSE_NS (50 * NS_PER_MS)

/* A process, and the program that it runs now. */
struct process {
    pid_t pid;
    pid_t parent;
    char name[SHORT_NAME_SIZE];     /* empty if it is not known */
    char own_word[SHORT_NAME_SIZE]; /* for its name, which a fork gives too */
    bool is_fork;
    uint64_t gone_ns;  /* the first poll that missed it; a note of its end may yet come */
    uint64_t start_ns; /* 0 if it is not known */
    uint64_t
        cpu_before_ns; /* that the kernel counts for it, and is of other programs or children */
    uint64_t others_peak_bytes; /* likewise */
    uint64_t seen_ns;           /* these four at the last poll that found it */
    uint64_t seen_cpu_ns;
    uint64_t seen_permille;
    uint64_t seen_peak_bytes;
    uint64_t children_cpu_ns; /* the part of cpu_before_ns that is of children */
    struct program_note exec; /* that may still fail; it has no pid otherwise */
};

struct sums {
    size_t count;
    struct part_program each[MAX_PROGRAMS];
};

struct programs {
    int pipe;
    int pipe_bytes;
    bool has_overflowed;
    bool wants_snapshot;
    uint64_t note_bytes;
    struct process *processes;
    size_t count;
    size_t capacity;
    struct sums sums;
    struct ends ends;
};

struct programs *programs_create(const char *step_spool)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/" PROGRAM_NOTES_FILE, PATH_MAX - 32, step_spool);
    int pipe = mkfifo(path, 0600) == 0 ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;
    struct programs *programs = pipe >= 0 ? calloc(1, sizeof *programs) : NULL;
    if (programs) {
        programs->pipe = pipe;
        fcntl(pipe, F_SETLK, &(struct flock){.l_type = F_WRLCK});
        SET_TEXT(programs->ends.step_spool, step_spool);
        programs->pipe_bytes = fcntl(pipe, F_GETPIPE_SZ);
    } else if (pipe >= 0) {
        close(pipe);
    }
    return programs;
}

/* The latest are looked for most. */
static struct process *find(const struct programs *programs, pid_t pid)
{
    for (size_t i = programs->count; i-- > 0;) {
        if (programs->processes[i].pid == pid)
            return &programs->processes[i];
    }
    return NULL;
}

/* It lasts until the next is added or removed. NULL if there are too many. */
static struct process *find_or_add(struct programs *programs, pid_t pid)
{
    struct process *process = find(programs, pid);
    if (process || programs->count == MAX_WATCHED)
        return process;
    if (programs->count == programs->capacity) {
        size_t capacity = MAX(2 * programs->capacity, 8);
        if (!(process = reallocarray(programs->processes, capacity, sizeof *process)))
            return NULL;
        programs->processes = process;
        programs->capacity = capacity;
    }
    process = &programs->processes[programs->count++];
    *process = (struct process){.pid = pid};
    return process;
}

static void add_to_sums(struct sums *sums, struct part_program one)
{
    uint64_t is_fork = one.flags & PROGRAM_IS_FORK;
    size_t i = 0;
    while (i < sums->count && (strcmp(sums->each[i].name, one.name) != 0 ||
                               (sums->each[i].flags & PROGRAM_IS_FORK) != is_fork))
        i++;
    if (i >= MAX_PROGRAMS - 1) {
        i = MAX_PROGRAMS - 1;
        one.flags &= ~(uint64_t)PROGRAM_IS_FORK;
    } else if (i == sums->count) {
        memcpy(sums->each[i].name, one.name, sizeof one.name);
    }
    sums->count = MAX(sums->count, i + 1);
    one.count = 1;
    one.most_cpu_ns = one.cpu_ns;
    part_program_add(&sums->each[i], &one);
}

/* Without its CPU time. */
static struct part_program program_of(const struct process *process, uint64_t end_ns)
{
    struct part_program program = {.flags = (process->is_fork ? PROGRAM_IS_FORK : 0U) |
                                            (process->start_ns ? 0U : PROGRAM_LACKS_ELAPSED),
                                   .elapsed_ns =
                                       process->start_ns ? excess(end_ns, process->start_ns) : 0,
                                   .peak_bytes = process->seen_peak_bytes};
    memcpy(program.name, process->name, sizeof program.name);
    return program;
}

/* The kernel's peak lasts through an exec and takes in children, so it is this program's only if it
 * is above theirs. */
static void end_program(struct sums *sums, const struct process *process,
                        const struct program_note *note)
{
    struct part_program program = program_of(process, note->boot_ns);
    uint64_t peak_bytes = note->peak_kib * UINT64_C(1024);
    program.cpu_ns = excess(note->cpu_ns, process->cpu_before_ns);
    if (peak_bytes > process->others_peak_bytes + process->others_peak_bytes / 8)
        program.peak_bytes = MAX(program.peak_bytes, peak_bytes);
    add_to_sums(sums, program);
}

/* What a fork has taken before its exec goes to the new program. */
static void take_exec(struct sums *sums, struct process *process)
{
    const struct program_note *exec = &process->exec;
    if (!exec->pid)
        return;
    bool has_had_program = process->name[0] && !process->is_fork;
    if (has_had_program)
        end_program(sums, process, exec);
    struct process next = {.pid = process->pid,
                           .parent = exec->parent,
                           .start_ns = exec->boot_ns,
                           .cpu_before_ns = has_had_program ? exec->cpu_ns : process->cpu_before_ns,
                           .children_cpu_ns = process->children_cpu_ns,
                           .others_peak_bytes = exec->peak_kib * UINT64_C(1024)};
    memcpy(next.name, exec->name, sizeof exec->name - 1);
    *process = next;
}

static void add_child(struct process *parent, uint64_t cpu_ns, uint64_t peak_bytes)
{
    parent->cpu_before_ns += cpu_ns;
    parent->children_cpu_ns += cpu_ns;
    parent->others_peak_bytes = MAX(parent->others_peak_bytes, peak_bytes);
}

/* For one that no note tells the end of. It has gone on for a part of the time since the last poll.
 */
static void end_as_seen(struct sums *sums, struct process *process, uint64_t now_ns)
{
    take_exec(sums, process);
    struct part_program program = program_of(process, now_ns);
    if (!process->seen_ns) {
        program.flags |= PROGRAM_LACKS_ELAPSED;
        program.elapsed_ns = 0;
    }
    program.cpu_ns =
        excess(process->seen_cpu_ns + process->children_cpu_ns, process->cpu_before_ns);
    program.unseen_cpu_ns = excess(now_ns, process->seen_ns) / 1000 * process->seen_permille;
    if (!process->name[0])
        memcpy(program.name, process->own_word, sizeof program.name);
    if (program.name[0])
        add_to_sums(sums, program);
}

static void remove_process(struct programs *programs, struct process *process)
{
    *process = programs->processes[--programs->count];
}

/* As below system(), whose own wait we do not see. Its parent has waited for it, as a rule. */
static void end_unnoted(struct programs *programs, struct process *process, uint64_t now_ns)
{
    struct process *parent = find(programs, process->parent);
    /* When it has ended since the last poll is not known, which matters only if it was short. */
    if (parent && 10 * excess(now_ns, process->seen_ns) > excess(now_ns, process->start_ns))
        process->start_ns = 0;
    end_as_seen(&programs->sums, process, now_ns);
    if (parent)
        add_child(parent, process->seen_cpu_ns + process->children_cpu_ns,
                  process->others_peak_bytes);
    remove_process(programs, process);
}

static void keep_end(struct ends *ends, const struct process *process,
                     const struct program_note *note)
{
    struct process_end end = {note->pid, note->wait_status,
                              clock_ns(CLOCK_REALTIME) -
                                  excess(clock_ns(CLOCK_BOOTTIME), note->boot_ns),
                              note->cpu_ns, ""};
    memcpy(end.program, process->name, sizeof end.program);
    ends_add(ends, &end);
}

/* Those that have gone without a note, as all in a pid namespace do. */
/* NOLINTNEXTLINE(misc-no-recursion): `levels` deep at most */
static void end_descendants(struct programs *programs, pid_t pid, uint64_t now_ns, unsigned levels)
{
    for (size_t i = programs->count; levels && i-- > 0;) {
        if (i >= programs->count || programs->processes[i].parent != pid)
            continue;
        pid_t child = programs->processes[i].pid;
        if (kill(child, 0) == 0)
            continue;
        end_descendants(programs, child, now_ns, levels - 1);
        struct process *process = find(programs, child);
        if (process)
            end_unnoted(programs, process, now_ns);
    }
}

static void take_end(struct programs *programs, const struct program_note *note)
{
    const unsigned most_levels = 8;
    end_descendants(programs, note->pid, note->boot_ns, most_levels);
    struct process child = {.pid = note->pid};
    struct process *known = find(programs, note->pid);
    if (known) {
        take_exec(&programs->sums, known);
        child = *known;
        remove_process(programs, known);
    }
    struct process *parent = find_or_add(programs, note->parent);
    if (parent) {
        take_exec(&programs->sums, parent);
        parent->parent = note->grandparent;
        memcpy(parent->own_word, note->name, sizeof note->name - 1);
        add_child(parent, note->cpu_ns, note->peak_kib * UINT64_C(1024));
    }
    if (!child.name[0]) {
        child.is_fork = true;
        memcpy(child.name, note->name, sizeof note->name - 1);
    }
    end_program(&programs->sums, &child, note);
    keep_end(&programs->ends, &child, note);
}

static void take_note(struct programs *programs, const struct program_note *note)
{
    if (note->event == WANTS_SNAPSHOT) {
        programs->wants_snapshot = true;
        return;
    }
    if (note->event == HAS_ENDED) {
        take_end(programs, note);
        return;
    }
    struct process *process = find_or_add(programs, note->pid);
    programs->has_overflowed |= !process;
    if (process && note->event == HAS_NOT_EXECUTED) {
        process->exec.pid = 0;
    } else if (process && note->boot_ns >= process->exec.boot_ns) {
        take_exec(&programs->sums, process);
        process->exec = *note;
    }
}

uint64_t programs_read_notes(struct programs *programs)
{
    struct program_note notes[64];
    ssize_t all_bytes = 0;
    for (ssize_t bytes;
         all_bytes < MOST_PIPE_BYTES && (bytes = read(programs->pipe, notes, sizeof notes)) > 0;
         all_bytes += bytes) {
        for (size_t i = 0; i < (size_t)bytes / sizeof *notes; i++)
            take_note(programs, &notes[i]);
    }
    programs->note_bytes += (uint64_t)all_bytes;
    programs->has_overflowed |= all_bytes >= programs->pipe_bytes;
    if (all_bytes < programs->pipe_bytes / 4)
        return all_bytes ? BUSY_PAUSE_NS : USUAL_PAUSE_NS;
    int grown_bytes =
        fcntl(programs->pipe, F_SETPIPE_SZ, MIN(4 * programs->pipe_bytes, MOST_PIPE_BYTES));
    programs->pipe_bytes = MAX(programs->pipe_bytes, grown_bytes);
    return BUSY_PAUSE_NS;
}

/* A process may have put a title there, with its arguments after the name. */
static void name_by_kernel(struct process *process, const struct member *member)
{
    char text[32];
    kernel_file_read(text, sizeof text, "/proc/%d/comm", process->pid);
    snprintf(process->name, sizeof process->name, "%.*s", (int)strcspn(text, " \n"), text);
    process->is_fork = member->status.is_fork;
    process->start_ns =
        member->status.start_ticks * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

static void take_member(struct programs *programs, const struct member *member, uint64_t now_ns)
{
    /* Slurm's own fork is not the task yet. */
    if (!is_alive(member) || member->is_hidden || member->status.state == 'Z' ||
        (member->is_task && member->status.is_fork))
        return;
    struct process *process = find_or_add(programs, member->seen.pid);
    if (!process)
        return;
    /* A fork that has no name of its own yet may still fail to get one. */
    if (!member->status.is_fork)
        take_exec(&programs->sums, process);
    if (!process->name[0] || (process->is_fork && !member->status.is_fork))
        name_by_kernel(process, member);
    process->parent = member->status.parent;
    /* A first poll may find it before it has touched its memory. */
    if (process->seen_ns)
        process->seen_peak_bytes = MAX(process->seen_peak_bytes, member->seen.resident_bytes);
    process->seen_ns = now_ns;
    process->seen_cpu_ns = member->status.own_cpu_ns;
    process->seen_permille = MAX(member->seen.cpu_permille, member->ready_threads * UINT64_C(1000));
}

void programs_take_family(struct programs *programs, const struct family *family)
{
    uint64_t now_ns = clock_ns(CLOCK_BOOTTIME);
    for (size_t i = 0; i < family->count; i++)
        take_member(programs, &family->members[i], now_ns);
    for (size_t i = programs->count; i-- > 0;) {
        struct process *process = &programs->processes[i];
        if (process->gone_ns)
            end_unnoted(programs, process, process->gone_ns);
        else if (process->seen_ns != now_ns && kill(process->pid, 0) != 0)
            process->gone_ns = now_ns;
    }
}

bool programs_take_snapshot_wish(struct programs *programs)
{
    bool is_wanted = programs->wants_snapshot;
    programs->wants_snapshot = false;
    return is_wanted;
}

uint64_t programs_note_bytes(const struct programs *programs)
{
    return programs->note_bytes;
}

void programs_write(const void *data, FILE *file)
{
    const struct programs *programs = data;
    static struct sums sums;
    uint64_t now_ns = clock_ns(CLOCK_BOOTTIME);
    memset(sums.each, 0, sums.count * sizeof *sums.each);
    sums.count = programs->sums.count;
    memcpy(sums.each, programs->sums.each, sums.count * sizeof *sums.each);
    for (size_t i = 0; i < programs->count; i++) {
        struct process process = programs->processes[i];
        end_as_seen(&sums, &process, process.gone_ns ? process.gone_ns : now_ns);
    }
    sums.each[0].flags |= programs->has_overflowed ? PROGRAM_LACKS_NOTES : 0;
    fwrite(sums.each, sizeof *sums.each, sums.count, file);
    sums.count = MAX(sums.count, 1);
}

void programs_destroy(struct programs *programs)
{
    if (!programs)
        return;
    close(programs->pipe);
    free(programs->processes);
    free(programs);
}
