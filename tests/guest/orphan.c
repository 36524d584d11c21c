/* orphan SECONDS: leaves a child that nobody waits for. It uses that much CPU time, makes the file
 * "spent" and ends. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    pid_t child = argc == 2 ? fork() : -1;
    if (child != 0)
        return child < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
    setsid();
    while (clock() < atol(argv[1]) * CLOCKS_PER_SEC)
        continue;
    return fopen("spent", "w") ? EXIT_SUCCESS : EXIT_FAILURE;
}
