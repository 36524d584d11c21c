#include "injector/core/python_frames.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "common/python.h"
#include "injector/core/kernel.h"
#include "injector/elf/object.h"

static struct object interpreter;
static struct python python;
static int (*is_initialized)(void);
static void *(*own_thread)(void);

/* Set once a frame has been read whole through the kernel, which shows that the layouts fit. Until
 * then a wrong one gives an error, and no crash. */
static atomic_bool is_trusted;

static bool read_through_kernel(struct memory *memory, uint64_t address, void *into, size_t size)
{
    (void)memory;
    struct iovec local = {into, size};
    struct iovec remote = {(void *)address, size};
    return call_kernel(SYS_process_vm_readv, getpid(), (long)&local, 1, (long)&remote, 1, 0) ==
           (long)size;
}

static bool read_directly(struct memory *memory, uint64_t address, void *into, size_t size)
{
    (void)memory;
    if (size == sizeof address)
        memcpy(into, (const void *)address, sizeof address);
    else
        memcpy(into, (const void *)address, size);
    return true;
}

static int find_interpreter(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    return object_read(&interpreter, info) && object_symbol(&interpreter, "PyEval_EvalCode");
}

static uint64_t address_of(const struct symbols *symbols, const char *name)
{
    (void)symbols;
    return (uintptr_t)object_address(&interpreter, name);
}

static void start(void)
{
    struct memory memory = {read_through_kernel, false};
    if (!dl_iterate_phdr(find_interpreter, NULL) ||
        !python_open(&python, &memory, &(struct symbols){address_of}))
        return;
    is_initialized = object_address(&interpreter, "Py_IsInitialized");
    own_thread = object_address(&interpreter, "PyGILState_GetThisThreadState");
}

bool python_frames_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return is_initialized && own_thread;
}

size_t python_frames_take(struct script_position *positions, size_t most)
{
    struct memory memory = {is_trusted ? read_directly : read_through_kernel, false};
    void *thread = is_initialized() ? own_thread() : NULL;
    return thread ? python_stack(&python, &memory, (uintptr_t)thread, positions, most) : 0;
}

bool python_frames_describe(const struct script_position *position, struct script_line *line)
{
    struct memory memory = {read_through_kernel, false};
    python_describe(&python, &memory, position, line);
    if (!memory.has_failed)
        is_trusted = true;
    return !memory.has_failed && line->function[0];
}
