#include "common/spelling.h"

#include <string.h>
#include <sys/param.h>

int edits_between(const char *first, const char *second)
{
    int rows[3][SPELLING_SIZE] = {0};
    int height = (int)strlen(first);
    int width = (int)strlen(second);
    for (int j = 0; j <= width; j++)
        rows[0][j] = j;
    for (int i = 1; i <= height; i++) {
        int *row = rows[i % 3];
        const int *above = rows[(i + 2) % 3];
        const int *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (int j = 1; j <= width; j++) {
            int replaced = above[j - 1] + (first[i - 1] != second[j - 1]);
            row[j] = MIN(replaced, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && first[i - 1] == second[j - 2] && first[i - 2] == second[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[height % 3][width];
}
