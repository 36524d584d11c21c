/* A script's frames in the spool. In a record and in the sampler's file, each of its functions is
 * a module of its own, and a frame's offset is its line. */
#ifndef JOBPROF_FORMATS_SCRIPT_H
#define JOBPROF_FORMATS_SCRIPT_H

#include <stdio.h>
#include <string.h>

#include "common/script.h"
#include "formats/record.h"

/* Such a module's path is this, the function, a new line and the file. */
#define SCRIPT_PREFIX "script:"

/* R's functions have these in place of a file. */
#define R_SCRIPT "<R>"
#define R_PACKAGE "<R package>"

/* The path of the module for one process's just-in-time code. Its offsets are addresses. */
#define JIT_MODULE "[jit]"

static inline void script_module(struct module_file *module, const struct script_line *line)
{
    *module = (struct module_file){0};
    snprintf(module->path, sizeof module->path, SCRIPT_PREFIX "%s\n%s", line->function, line->file);
}

/* Returns false if the module is no script's. */
static inline bool script_line_of(const struct module_file *module, uint64_t frame,
                                  struct script_line *line)
{
    const char *function = module->path + strlen(SCRIPT_PREFIX);
    const char *end = strchr(module->path, '\n');
    if (!end || strncmp(module->path, SCRIPT_PREFIX, strlen(SCRIPT_PREFIX)) != 0)
        return false;
    snprintf(line->function, sizeof line->function, "%.*s", (int)(end - function), function);
    snprintf(line->file, sizeof line->file, "%.*s", (int)sizeof line->file - 1, end + 1);
    line->line = (uint32_t)frame_offset(frame);
    return true;
}

/* A file in the step's spool folder has what a Python process has last written to its standard
 * error from one of these marks on. */
#define TRACEBACK_PREFIX "traceback-"
#define EXCEPTION_MARK "Traceback (most recent call last)"
#define FAULT_MARK "Current thread 0x" /* from the module faulthandler */
#define MAX_TRACEBACK_BYTES 32768

/* Processes share this many names, which bounds the room that they take. */
#define TRACEBACK_FILES 256

struct traceback_head {
    int32_t pid;
    uint32_t guest; /* if this is not 0, the pid is a container's, and the next name is announced */
    uint64_t unix_ns;
};

#define TRACEBACK_GUEST_FORMAT "python-%u"

#endif
