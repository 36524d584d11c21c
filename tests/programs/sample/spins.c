/* spins WAY SECONDS: spends that CPU time in known functions. Tests find a line by its mark. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static double seconds;

OWN_FRAME static void heavy(void)
{
    SPIN(0.8 * seconds); /* line: heavy */
}

OWN_FRAME static void light(void)
{
    SPIN(0.2 * seconds); /* line: light */
}

OWN_FRAME static void split(void)
{
    heavy();
    light();
}

OWN_FRAME static void *in_thread(void *unused)
{
    SPIN(seconds / 4);
    return unused;
}

OWN_FRAME static void in_child(void)
{
    SPIN(seconds / 4);
}

/* The child outlives a thread of its own, and the threads outlive the child. */
OWN_FRAME static void family(void)
{
    pthread_t threads[3];
    if (fork() == 0) {
        pthread_create(threads, NULL, in_thread, NULL);
        pthread_join(threads[0], NULL);
        in_child();
        _exit(EXIT_SUCCESS);
    }
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, in_thread, NULL);
    wait(NULL);
    pthread_exit(NULL);
}

__attribute__((always_inline)) static inline void folded_in(void)
{
    SPIN(seconds / 4); /* line: folded */
}

OWN_FRAME static void in_handler(int number)
{
    (void)number;
    SPIN(seconds / 4);
}

/* Its frame is found through a saved pointer, by a rule that is an expression. */
OWN_FRAME static void realigned(size_t size)
{
    _Alignas(256) volatile char aligned[256] = "";
    volatile char *sized = alloca(size);
    sized[0] = aligned[0];
    SPIN(seconds / 4);
}

OWN_FRAME static void over_large_array(void)
{
    volatile char large[1 << 17];
    for (size_t i = 0; i < sizeof large; i++)
        large[i] = "s3cr3t-on-stack."[i % 16];
    SPIN(seconds / 4);
}

OWN_FRAME static void frames(void)
{
    folded_in();
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);
    realigned((size_t)getpid() % 64 + 1);
    over_large_array();
}

#ifndef STATIC
/* The second is likely to be loaded where the first was. */
OWN_FRAME static void plugins(void)
{
    static const char *const paths[] = {"./libfirst.so", "./libsecond.so"};
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(paths[i], RTLD_NOW);
        ((void (*)(double))dlsym(library, "enter"))(seconds / 2);
        dlclose(library);
    }
}
#endif

OWN_FRAME static void forever(void)
{
    SPIN(seconds);
    fclose(fopen("spun", "w"));
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        {"split", split},     {"family", family}, {"frames", frames}, {"forever", forever},
#ifndef STATIC
        {"plugins", plugins},
#endif
    };
    for (size_t i = 0; argc == 3 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            seconds = atof(argv[2]);
            ways[i].run();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
