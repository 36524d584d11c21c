/* fill MIB SECONDS: holds that much memory for that long. */
#include <unistd.h>

#include "fill.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    fill_to(atol(argv[1]));
    sleep((unsigned)atoi(argv[2]));
    puts("survived");
    return EXIT_SUCCESS;
}
