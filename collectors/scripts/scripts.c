#include "collectors/scripts/scripts.h"

#include "collectors/scripts/interpreter.h"
#include "collectors/scripts/remote.h"
#include "collectors/watcher/proc.h"
#include "common/common.h"
#include "common/map.h"
#include "formats/clock.h"
#include "formats/script.h"

#define MAX_NATIVE_FRAMES 48
#define MAX_SCRIPT_FRAMES (MAX_UNWOUND_FRAMES - MAX_NATIVE_FRAMES)

/* With those that are left out, of which each import has five. */
#define MAX_POSITIONS 320

/* This leaves room for libraries that come later. */
#define MAX_MODULES_FOR_SCRIPTS (MAX_SAMPLED_MODULES - 1024)

/* Of one process. Past these, all are forgotten. */
#define MAX_KNOWN_POSITIONS 16384
#define MAX_KNOWN_THREADS 256

#define TRIES 3

/* By then a thread that computes in short spells may have gone to sleep in another line. */
#define LATE_NS NS_PER_MS

/* Older samples come many at a time, and would all be put where the thread happens to be now. */
#define STALE_NS (40 * NS_PER_MS)

/* Of the native stack, around the frames that lead from the evaluator to a library. */
#define COMPARED_BYTES_ABOVE 128
#define MOST_COMPARED_BYTES 1024
#ifdef __x86_64__
#define COMPARED_BYTES_BELOW sizeof(void *) /* the return address */
#else
#define COMPARED_BYTES_BELOW 0
#endif

static const struct interpreter *const interpreters[] = {&python_interpreter, &r_interpreter};

/* A module, if it has an interpreter in it. */
struct host {
    const struct module *module;
    const struct interpreter *interpreter;
    GElf_Sym evaluator;
    GElf_Sym lock;
};

struct scripts {
    GPtrArray *modules;
    uint32_t *flags;
    GPtrArray *hosts;      /* by their modules' numbers, as far as those have been met */
    struct map *functions; /* the numbers of their modules, by those modules' paths */
    bool were_read;
};

struct frames {
    size_t count;
    bool is_cut;
    uint64_t each[MAX_SCRIPT_FRAMES];
};

struct thread {
    struct script_thread known;
    GArray *blocks; /* that its stack was in the last time */
    struct frames last;
};

/* The interpreter in one process. */
struct script {
    struct symbols symbols; /* first */
    const struct host *host;
    uint64_t shift; /* from the module's addresses to the process's */
    void *opened;
    GHashTable *threads;
    GHashTable *frames;  /* by their positions' identities */
    bool was_unreadable; /* so it is opened again */
};

struct scripts *scripts_create(GPtrArray *modules, uint32_t *flags)
{
    struct scripts *scripts = g_new0(struct scripts, 1);
    scripts->modules = modules;
    scripts->flags = flags;
    scripts->hosts = g_ptr_array_new();
    scripts->functions = map_create(sizeof(uint64_t), g_free);
    return scripts;
}

/* All zeros unless the module exports it. */
static GElf_Sym exported(const struct module *module, const char *name)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; name && (section = elf_nextscn(module->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
            if (symbol.st_shndx != SHN_UNDEF &&
                g_strcmp0(elf_strptr(module->elf, header.sh_link, symbol.st_name), name) == 0)
                return symbol;
        }
    }
    return (GElf_Sym){0};
}

static const struct host *host_of(struct scripts *scripts, uint64_t frame)
{
    guint number = (guint)(frame >> FRAME_OFFSET_BITS);
    if (number >= scripts->hosts->len)
        g_ptr_array_set_size(scripts->hosts, (int)number + 1);
    if (scripts->hosts->pdata[number])
        return scripts->hosts->pdata[number];
    struct host *host = scripts->hosts->pdata[number] = g_new0(struct host, 1);
    host->module = number ? scripts->modules->pdata[number - 1] : NULL;
    for (size_t i = 0; number && i < G_N_ELEMENTS(interpreters) && !host->interpreter; i++) {
        host->evaluator = exported(host->module, interpreters[i]->evaluator);
        if (!host->evaluator.st_size)
            continue;
        host->interpreter = interpreters[i];
        host->lock = exported(host->module, interpreters[i]->lock);
    }
    return host;
}

static bool covers(const GElf_Sym *symbol, uint64_t address)
{
    return address - symbol->st_value < symbol->st_size;
}

/* The stack's depth if it has none. */
static size_t find_evaluator(struct scripts *scripts, const struct sampled_stack *stack)
{
    size_t depth = 0;
    while (depth < stack->depth && !covers(&host_of(scripts, stack->frames[depth])->evaluator,
                                           frame_offset(stack->frames[depth])))
        depth++;
    return depth;
}

static uint64_t address_of(const struct symbols *symbols, const char *name)
{
    const struct script *script = (const struct script *)symbols;
    uint64_t address = exported(script->host->module, name).st_value;
    return address ? address + script->shift : 0;
}

static void free_thread(void *thread)
{
    g_array_unref(((struct thread *)thread)->blocks);
    g_free(thread);
}

static void free_script(void *data)
{
    struct script *script = data;
    g_free(script->opened);
    g_hash_table_unref(script->threads);
    g_hash_table_unref(script->frames);
    g_free(script);
}

/* torchrun, DeepSpeed and their like number their processes so. */
static void take_rank(struct process *process)
{
    const char *rank = proc_variable(process->pid, "RANK");
    guint64 number = 0;
    if (!process->owner && rank &&
        g_ascii_string_to_unsigned(rank, 10, 0, (1U << PID_BITS) - 1, &number, NULL) &&
        proc_variable(process->pid, "WORLD_SIZE"))
        process->owner = LAUNCHED_RANK | (uint32_t)number;
}

static struct script *open_script(struct scripts *scripts, struct process *process,
                                  const struct host *host)
{
    uint64_t shift = process_shift(process, host->module);
    struct script *script = process->script;
    if (script && script->host == host && script->shift == shift && !script->was_unreadable)
        return script;
    script = g_new(struct script, 1);
    *script = (struct script){{address_of},
                              host,
                              shift,
                              NULL,
                              g_hash_table_new_full(NULL, NULL, NULL, free_thread),
                              g_hash_table_new(NULL, NULL),
                              false};
    struct memory *memory = remote_begin(process->pid, NULL);
    script->opened = host->interpreter->open(memory, &script->symbols);
    script->was_unreadable = memory->has_failed && !remote_was_refused();
    process_set_script(process, script, free_script);
    take_rank(process);
    if (!script->opened)
        *scripts->flags |= remote_was_refused() ? SAMPLING_CLOSED_INTERPRETER
                           : memory->has_failed ? SAMPLING_TORN_SCRIPT
                                                : SAMPLING_UNKNOWN_INTERPRETER;
    return script;
}

static struct thread *thread_of(struct script *script, pid_t pid, pid_t id)
{
    struct thread *thread = g_hash_table_lookup(script->threads, GINT_TO_POINTER(id));
    if (thread)
        return thread;
    if (g_hash_table_size(script->threads) == MAX_KNOWN_THREADS)
        g_hash_table_remove_all(script->threads);
    thread = g_new0(struct thread, 1);
    thread->known = (struct script_thread){.pid = pid, .id = id};
    thread->blocks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_hash_table_insert(script->threads, GINT_TO_POINTER(id), thread);
    return thread;
}

/* 0 for a frame that is left out. */
static uint64_t frame_of_line(struct scripts *scripts, const struct script_line *line)
{
    struct module_file file;
    script_module(&file, line);
    struct map_key key = {file.path, strlen(file.path)};
    uint64_t *number = map_find(scripts->functions, key);
    if (!number && line->function[0] && scripts->modules->len < MAX_MODULES_FOR_SCRIPTS)
        number =
            map_get(scripts->functions, key, &modules_add(scripts->modules, file.path)->number);
    return number ? *number << FRAME_OFFSET_BITS | line->line : 0;
}

static uint64_t frame_at(struct scripts *scripts, struct script *script, struct memory *memory,
                         const struct script_position *position)
{
    void *frame = NULL;
    if (g_hash_table_lookup_extended(script->frames, (void *)position->identity, NULL, &frame))
        return (uintptr_t)frame;
    struct script_line line;
    script->host->interpreter->describe(script->opened, memory, position, &line);
    if (memory->has_failed)
        return 0;
    if (g_hash_table_size(script->frames) == MAX_KNOWN_POSITIONS)
        g_hash_table_remove_all(script->frames);
    frame = (void *)frame_of_line(scripts, &line);
    g_hash_table_insert(script->frames, (void *)position->identity, frame);
    return (uintptr_t)frame;
}

/* A call leaves its callers' frames as they are, and the next one writes over them. */
static bool is_unchanged(struct memory *memory, const struct native_stack *native, size_t inner,
                         size_t outer)
{
    const struct cpu_state *state = native->state;
    uint64_t start = native->stack_pointers[inner] - COMPARED_BYTES_BELOW;
    uint64_t end = MIN(native->stack_pointers[outer] + COMPARED_BYTES_ABOVE,
                       state->stack_start + state->stack_bytes);
    char now[MOST_COMPARED_BYTES];
    size_t size = MIN(excess(end, start), sizeof now);
    return start >= state->stack_start && memory->read(memory, start, now, size) &&
           (!size || memcmp(now, state->stack + (start - state->stack_start), size) == 0);
}

/* One reading of a thread. */
struct reading {
    const struct native_stack *native;
    size_t library_depth; /* the native frames that have all that are not the interpreter's */
    size_t evaluator;     /* the depth of its frame, or 0 if the native stack is cut before that */
    struct frames frames;
    bool has_moved_on;
};

static bool read_once(struct scripts *scripts, struct script *script, struct thread *thread,
                      struct reading *reading)
{
    struct script_position positions[MAX_POSITIONS];
    struct memory *memory = remote_begin(thread->known.pid, thread->blocks);
    size_t count = script->host->interpreter->read_stack(script->opened, memory, &thread->known,
                                                         positions, G_N_ELEMENTS(positions));
    reading->has_moved_on =
        reading->library_depth && reading->evaluator &&
        !is_unchanged(memory, reading->native, reading->library_depth, reading->evaluator);
    remote_list_needed(thread->blocks);
    struct frames *frames = &reading->frames;
    frames->count = 0;
    size_t next = 0;
    for (; next < count && frames->count < MAX_SCRIPT_FRAMES; next++) {
        frames->each[frames->count] = frame_at(scripts, script, memory, &positions[next]);
        frames->count += frames->each[frames->count] != 0;
    }
    frames->is_cut = next < count || count == MAX_POSITIONS;
    return !memory->has_failed;
}

static bool has_gone_to_sleep(const struct native_stack *native)
{
    struct proc_status status;
    return native->age_ns > LATE_NS &&
           !(proc_read_thread_status(native->process->pid, native->thread, &status) &&
             status.state == 'R');
}

/* A late sample of a thread that no longer runs is put where it was last seen to. */
static bool read_thread(struct scripts *scripts, struct script *script, struct reading *reading,
                        bool was_running)
{
    const struct native_stack *native = reading->native;
    struct thread *thread = thread_of(script, native->process->pid, native->thread);
    if (native->age_ns > STALE_NS) {
        *scripts->flags |= SAMPLING_TORN_SCRIPT;
        return false;
    }
    if (thread->last.count && has_gone_to_sleep(native)) {
        reading->frames = thread->last;
        reading->has_moved_on = true;
        return true;
    }
    for (int try = 0; try < TRIES; try++) {
        if (!read_once(scripts, script, thread, reading))
            continue;
        if (was_running)
            thread->last = reading->frames;
        return reading->frames.count > 0;
    }
    *scripts->flags |= remote_was_refused() ? SAMPLING_CLOSED_INTERPRETER : SAMPLING_TORN_SCRIPT;
    return false;
}

static void replace_frames(struct scripts *scripts, const struct script *script,
                           const struct reading *reading, struct sampled_stack *stack)
{
    bool awaits_lock = covers(&script->host->lock, reading->native->futex - script->shift);
    size_t native_depth = reading->has_moved_on || awaits_lock ? 0 : reading->library_depth;
    stack->depth = 0;
    for (size_t i = 0; i < native_depth && stack->depth < MAX_NATIVE_FRAMES; i++) {
        if (host_of(scripts, stack->frames[i]) != script->host)
            stack->frames[stack->depth++] = stack->frames[i];
    }
    for (size_t i = 0; i < reading->frames.count; i++)
        stack->frames[stack->depth++] = reading->frames.each[i];
    stack->flags &= (uint16_t)~STACK_CUT;
    stack->flags |= (reading->frames.is_cut ? STACK_CUT : 0) | (awaits_lock ? STACK_AWAITS_GIL : 0);
}

void scripts_join(struct scripts *scripts, const struct native_stack *native,
                  struct sampled_stack *stack)
{
    size_t evaluator = find_evaluator(scripts, stack);
    bool has_evaluator = evaluator < stack->depth;
    struct script *script = has_evaluator              ? open_script(scripts, native->process,
                                                                     host_of(scripts, stack->frames[evaluator]))
                            : stack->flags & STACK_CUT ? native->process->script
                                                       : NULL;
    if (!script || !script->opened)
        return;
    scripts->were_read = true;
    struct reading reading;
    reading.native = native;
    reading.evaluator = has_evaluator ? evaluator : 0;
    reading.library_depth = evaluator;
    while (reading.library_depth &&
           host_of(scripts, stack->frames[reading.library_depth - 1]) == script->host)
        reading.library_depth--;
    if (!read_thread(scripts, script, &reading, !(stack->flags & STACK_ASLEEP))) {
        stack->flags |= native->process->evaluator.size ? STACK_CUT : 0;
        return;
    }
    const struct host *host = script->host;
    native->process->evaluator =
        (struct span){.start = host->module->number << FRAME_OFFSET_BITS | host->evaluator.st_value,
                      .size = host->evaluator.st_size};
    replace_frames(scripts, script, &reading, stack);
}

bool scripts_were_read(const struct scripts *scripts)
{
    return scripts->were_read;
}
