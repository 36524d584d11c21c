/* CPython, for the sampler. common/python.h has its layouts. */
#include "common/python.h"

#include <glib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/scripts/interpreter.h"

static void *open_python(struct memory *memory, const struct symbols *symbols)
{
    g_autofree struct python *python = g_new(struct python, 1);
    return python_open(python, memory, symbols) ? g_steal_pointer(&python) : NULL;
}

/* Python knows a thread by its pthread_t, the address of its descriptor. The kernel knows the
 * thread's list of robust mutexes, which glibc keeps in there. So this holds in any pid namespace
 * and after a fork. musl tells the kernel of no list, and there only the main thread is found. */
static void find_thread(const struct python *python, struct memory *memory,
                        struct script_thread *thread)
{
    uint64_t list = 0;
    syscall(SYS_get_robust_list, thread->id, &list, &(size_t){0});
    thread->state =
        list || thread->id == thread->pid ? python_find_thread(python, memory, list) : 0;
    thread->handle = thread->state ? python_thread_id(python, memory, thread->state) : 0;
}

static size_t read_stack(const void *python, struct memory *memory, struct script_thread *thread,
                         struct script_position *positions, size_t most)
{
    size_t count = 0;
    if (thread->state && python_thread_id(python, memory, thread->state) == thread->handle)
        count = python_stack(python, memory, thread->state, positions, most);
    if (count)
        return count;
    memory->has_failed = false;
    find_thread(python, memory, thread);
    return thread->state ? python_stack(python, memory, thread->state, positions, most) : 0;
}

static void describe(const void *python, struct memory *memory,
                     const struct script_position *position, struct script_line *line)
{
    python_describe(python, memory, position, line);
}

const struct interpreter python_interpreter = {"_PyEval_EvalFrameDefault", PYTHON_RUNTIME,
                                               open_python, read_stack, describe};
