#ifndef JOBPROF_CLI_CHECK_H
#define JOBPROF_CLI_CHECK_H

#include "cli/command.h"

extern const struct command check_command;

#endif
