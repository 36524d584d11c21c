/* share MIB SECONDS: four processes have all of one shared mapping in memory for that long. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    size_t size = (size_t)atol(argv[1]) << 20;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return EXIT_FAILURE;
    for (int doublings = 0; doublings < 2; doublings++) {
        if (fork() < 0)
            return EXIT_FAILURE;
    }
    memset(memory, 1, size);
    sleep((unsigned)atoi(argv[2]));
    while (wait(NULL) > 0)
        continue;
    return EXIT_SUCCESS;
}
