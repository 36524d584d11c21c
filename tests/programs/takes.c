/* takes [ACTION AMOUNT]...: uses known amounts of a node, in the order given.
 *
 *   cpu MS     spins for this much CPU time       private MIB   fills memory of its own
 *   write MIB  writes to /dev/null                shared MIB    fills memory that forks share
 *   forks N    goes on in N further processes     threads N     starts threads that sleep
 *   sleep MS                                      spinners N    starts threads that spin
 *   touch NAME makes a file                       faults MIB    touches memory page by page */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile char *shared;
static size_t shared_bytes;

static void spin(long ms)
{
    for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
        continue;
}

static void *fill(size_t bytes, int kind)
{
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

static void write_mebibytes(long count)
{
    static char block[1 << 20];
    int file = open("/dev/null", O_WRONLY);
    while (count-- > 0 && write(file, block, sizeof block) > 0)
        continue;
}

static void fork_readers(long count)
{
    while (count-- > 0 && fork() != 0)
        continue;
    for (size_t i = 0; i < shared_bytes; i += 4096)
        (void)shared[i];
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

static void *spin_for_ever(void *unused)
{
    spin(1000000);
    return unused;
}

static void touch_pages(size_t bytes)
{
    char *memory = mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    memset(memory, 1, bytes);
}

static void act(const char *action, const char *word)
{
    long amount = atol(word);
    pthread_t thread;
    if (strcmp(action, "cpu") == 0)
        spin(amount);
    if (strcmp(action, "private") == 0)
        fill((size_t)amount * 1024 * 1024, MAP_PRIVATE);
    if (strcmp(action, "shared") == 0)
        shared = fill(shared_bytes = (size_t)amount * 1024 * 1024, MAP_SHARED);
    if (strcmp(action, "write") == 0)
        write_mebibytes(amount);
    if (strcmp(action, "forks") == 0)
        fork_readers(amount);
    while (strcmp(action, "threads") == 0 && amount-- > 0)
        pthread_create(&thread, NULL, rest, NULL);
    while (strcmp(action, "spinners") == 0 && amount-- > 0)
        pthread_create(&thread, NULL, spin_for_ever, NULL);
    if (strcmp(action, "faults") == 0)
        touch_pages((size_t)amount * 1024 * 1024);
    if (strcmp(action, "sleep") == 0)
        usleep((useconds_t)amount * 1000);
    if (strcmp(action, "touch") == 0)
        close(open(word, O_WRONLY | O_CREAT, 0644));
}

int main(int argc, char **argv)
{
    for (int i = 1; i + 1 < argc; i += 2)
        act(argv[i], argv[i + 1]);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
