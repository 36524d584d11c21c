/* When a process begins to count, and when it stops. One that gives up system calls through
 * seccomp, or the cycle counter, might be killed by any call of ours. So it is counted no further,
 * and nor are the programs that it starts. */
#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common/environment.h"
#include "injector/core/clock.h"
#include "injector/core/side_stack.h"
#include "injector/elf/next.h"
#include "injector/io/counts.h"
#include "injector/sources.h"

/* For other threads to finish a system call of ours that they had decided on. */
#define MOST_WAIT_MS 100

static bool is_confined;

/* A filter that the whole step has, such as a container's, is no reason to stay out. So the kernel
 * is asked only once a process of the step has confined itself. These are all system calls
 * that the loader has made before. */
static bool was_started_confined(void)
{
    static char status[16384];
    if (!spool_has_note(process.spool, IO_CONFINED_NOTE))
        return false;
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        syscall(SYS_read, file, status, sizeof status - 1);
        syscall(SYS_close, file);
    }
    is_confined = !strstr(status, "\nSeccomp:\t0");
    return is_confined;
}

/* The first process chooses for all. */
static uint32_t agree_on_ticks(struct io_table *table)
{
    uint32_t agreed = __atomic_load_n(&table->tick_source_plus_1, __ATOMIC_RELAXED);
    if (agreed)
        return agreed - 1;
    uint32_t source = best_tick_source();
    if (!__atomic_compare_exchange_n(&table->tick_source_plus_1, &agreed, source + 1, false,
                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return agreed - 1;
    table->start.monotonic_ns = clock_ns(CLOCK_MONOTONIC);
    table->start.ticks = clock_ticks(source);
    return source;
}

static uint32_t find_rank_entry(struct io_table *table)
{
    long rank = launch_rank();
    for (long i = 0; rank >= 0 && i < IO_RANKS; i++) {
        uint32_t index = (uint32_t)((rank + i) % IO_RANKS);
        uint64_t holder = 0;
        if (__atomic_compare_exchange_n(&table->ranks[index].rank_plus_1, &holder,
                                        (uint64_t)rank + 1, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED) ||
            holder == (uint64_t)rank + 1)
            return index + 1;
    }
    return 0;
}

static void after_fork(void)
{
    if (!is_counting())
        return;
    process.pid = syscall(SYS_getpid);
    /* forkpty and its like go on to replace these from inside libc. */
    forget_descriptors(STDIN_FILENO, STDERR_FILENO);
    forget_cache();
}

static struct io_table *join(const char *spool, unsigned number)
{
    const char *outer_spool = getenv(OUTER_SPOOL_VARIABLE);
    return io_table_join(spool, outer_spool ? outer_spool : spool, number);
}

/* The step's own serves a process that is of no launch, or of one too many. */
static struct io_table *table_of_launch(struct io_table *step_table, const char *spool)
{
    uint64_t launch = launch_identity();
    for (unsigned i = 0; launch && i < IO_LAUNCHES; i++) {
        uint64_t holder = 0;
        if (__atomic_compare_exchange_n(&step_table->launches[i], &holder, launch, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
            holder == launch) {
            struct io_table *table = join(spool, i + 1);
            if (table)
                __atomic_store_n(&table->launch, launch, __ATOMIC_RELAXED);
            return table;
        }
    }
    return step_table;
}

static void join_table(void)
{
    const char *spool = source_spool(&sources[SOURCE_OF_IO]);
    if (!spool || strlen(spool) >= sizeof process.spool)
        return;
    process.spool_length = (size_t)(stpcpy(process.spool, spool) - process.spool);
    if (was_started_confined())
        return;
    struct io_table *table = join(spool, 0);
    if (table)
        table = table_of_launch(table, spool);
    if (!table) {
        spool_note(process.spool, IO_NO_TABLE_NOTE);
        return;
    }
    if (launch_excludes_program()) {
        __atomic_fetch_or(&table->gaps, IO_EXCLUDED, __ATOMIC_RELAXED);
        return;
    }
    process.tick_source = agree_on_ticks(table);
    process.rank_entry = find_rank_entry(table);
    process.pid = syscall(SYS_getpid);
    if (pthread_atfork(NULL, NULL, after_fork) != 0)
        return;
    process.table = table;
    __atomic_store_n(&process.is_counting, true, __ATOMIC_RELEASE);
    if (!get_below_stdio())
        note_gap(IO_NO_STDIO);
    /* It makes its system calls in its own assembly code, so all that we see is that it is there.
     */
    if (object_is_loaded("liburing"))
        note_gap(IO_USED_URING);
}

__attribute__((constructor)) void next_start(void)
{
    static bool started;
    next_find_all();
    /* Without an environment, libc has not started yet. */
    if (!environ || __atomic_exchange_n(&started, true, __ATOMIC_RELAXED))
        return;
    int saved_errno = errno;
    ASIDE(join_table);
    errno = saved_errno;
}

static void stop_counting(void)
{
    int saved_errno = errno;
    __atomic_store_n(&process.is_counting, false, __ATOMIC_SEQ_CST);
    process.tick_source = TICKS_MONOTONIC; /* which is not read unless we are counting */
    forget_descriptors(0, KNOWN_DESCRIPTORS);
    spool_note(process.spool, IO_CONFINED_NOTE);
    /* A filter may be for all threads. One of the stacks in use is our own. */
    for (int i = 0; i < MOST_WAIT_MS && side_stacks_in_use() > 1; i++)
        syscall(SYS_nanosleep, &(struct timespec){0, NS_PER_MS}, NULL);
    errno = saved_errno;
}

/* libseccomp learns what the kernel can do from calls that lack a filter or have wrong flags. */
static bool seccomp_confines(unsigned operation, unsigned flags, long filter)
{
    return (operation == SECCOMP_SET_MODE_STRICT && !flags) ||
           (operation == SECCOMP_SET_MODE_FILTER && filter);
}

static bool prctl_confines(int option, long mode, long filter)
{
    return (option == PR_SET_SECCOMP && (mode == SECCOMP_MODE_STRICT || filter)) ||
           (option == PR_SET_TSC && mode == PR_TSC_SIGSEGV);
}

static __attribute__((noinline)) void before_confinement(void)
{
    next_start();
    if (process.spool_length && !__atomic_exchange_n(&is_confined, true, __ATOMIC_RELAXED))
        ASIDE(stop_counting);
}

/* libc's is variadic. On both of our architectures its arguments come in registers all the same. */
WRAP(int, prctl, (int option, long first, long second, long third, long fourth))
{
    if (prctl_confines(option, first, second))
        before_confinement();
    if (!__atomic_load_n(&next_prctl.function, __ATOMIC_RELAXED))
        return (int)syscall(SYS_prctl, option, first, second, third, fourth);
    return NEXT(prctl)(option, first, second, third, fourth);
}

void notice_confinement(long number, long first, long second, long third)
{
    if (number == SYS_seccomp ? seccomp_confines((unsigned)first, (unsigned)second, third)
                              : prctl_confines((int)first, second, third))
        before_confinement();
}
