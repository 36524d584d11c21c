#include "common/filter.h"

#include <stdio.h>

#include "injector/mpi/wrappers.h"

bool function_passes(const struct function_info *info, const char *filter)
{
    char name[FUNCTION_NAME_SIZE];
    snprintf(name, sizeof name, "%s", info->profiling_name + strlen("PMPI_"));
    char *ending = strrchr(name, '_');
    if (ending && strcmp(ending, "_c") == 0)
        *ending = '\0';
    return !filter || filter_keeps(filter, &(struct mpi_function){name, group_names[info->group]});
}
