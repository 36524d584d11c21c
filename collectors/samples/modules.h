/* The programs and libraries that samples have been seen in, each read once for all processes. What
 * is needed of a file is copied at once, so that it may be removed or rewritten, and is not held
 * open. */
#ifndef JOBPROF_COLLECTORS_SAMPLES_MODULES_H
#define JOBPROF_COLLECTORS_SAMPLES_MODULES_H

#include <elfutils/libdw.h>
#include <sys/stat.h>

#include "collectors/symbols/spans.h"
#include "formats/record.h"

struct module {
    uint64_t number; /* from 1 */
    struct module_file file;
    struct stat status; /* of a file that could not be read, only the inode */
    Elf *elf;           /* NULL for that */
    Dwarf_CFI *rules;   /* for unwinding; may be NULL */
    GArray *segments;   /* GElf_Phdr, those with code */
    GArray *functions;  /* spans */
    struct jit *jit;    /* for code that was made at run time; else NULL */
};

/* An array of them, in the order of their numbers. */
GPtrArray *modules_create(void);

/* The file that the process has mapped under that path. NULL for code that was made at run time,
 * and beyond MAX_SAMPLED_MODULES. */
const struct module *modules_find(GPtrArray *modules, pid_t pid, const char *path, uint64_t inode);

/* One that is no file. NULL beyond MAX_SAMPLED_MODULES. */
struct module *modules_add(GPtrArray *modules, const char *path);

/* What to add to an offset in the file's mapping, for the address that it was linked for. */
uint64_t module_shift(const struct module *module, uint64_t file_offset, uint64_t size);

#endif
