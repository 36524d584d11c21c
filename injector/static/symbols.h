/* This folder is what `jobprof link-flags` puts into a program whose MPI is linked in statically.
 *
 * A back end gets between a program and its MPI by changing the library's dynamic symbols, and such
 * an MPI has none. So we bring a table of symbols for it, which generate/linked.py makes, and the
 * linker's --wrap sends each call to an entry that jumps to its symbol's value. That value is the
 * MPI's own function until a back end changes it, just as it would in a shared library.
 *
 *   start.c    under a profile, hands the table to a back end
 *   library.h  makes the table look like a loaded library
 *   loader.c   what the back end would ask of the loader, where there is none
 *
 * All names but the entries' are made local to the archive, so none can clash with the program's.
 */
#ifndef JOBPROF_INJECTOR_STATIC_SYMBOLS_H
#define JOBPROF_INJECTOR_STATIC_SYMBOLS_H

#include <elf.h>

#include "injector/core/core.h"

/* Its name in common/abis.h. */
extern HIDDEN const char linked_abi[];

/* A value is an address, or 0 if the program lacks that symbol. The first symbol is empty, and each
 * wrapped MPI_ name follows its PMPI_ name. */
extern HIDDEN Elf64_Sym linked_symbols[];
extern HIDDEN const unsigned linked_symbol_count;
extern HIDDEN const char linked_strings[];
extern HIDDEN const uint32_t linked_hash[];

/* The rest is for the generated file. Its references are weak, since an MPI may lack some of the
 * functions. The linker's options fetch those that it has. */
#define DECLARE(name) extern void name(void) __attribute__((weak))
#define SYMBOL(offset, name)                                                                       \
    {                                                                                              \
        .st_name = (offset), .st_value = (uintptr_t)(name)                                         \
    }

_Static_assert(sizeof(Elf64_Sym) == 24 && __builtin_offsetof(Elf64_Sym, st_value) == 8, "");
#define VALUE_OF(number) "linked_symbols + 24 * " #number " + 8"

/* Each begins with the mark that an indirect branch may land here. */
#if defined(__x86_64__)
#define JUMP(number) ".byte 0xf3, 0x0f, 0x1e, 0xfa\njmp *" VALUE_OF(number) "(%rip)\n"
#elif defined(__aarch64__)
#define JUMP(number)                                                                               \
    "hint 34\nadrp x16, " VALUE_OF(number) "\nldr x16, [x16, :lo12:" VALUE_OF(number) "]\nbr "     \
                                                                                      "x16\n"
#else
#error "say here how this architecture jumps to an address in memory"
#endif

/* clang-format off */
#define ENTRY(name, number)                                                                        \
    __asm__(".pushsection .text\n"                                                                 \
            ".balign 16\n"                                                                         \
            ".globl __wrap_" name "\n"                                                             \
            ".type __wrap_" name ", %function\n"                                                   \
            "__wrap_" name ":\n"                                                                   \
            ".cfi_startproc\n" JUMP(number) ".cfi_endproc\n"                                       \
            ".size __wrap_" name ", . - __wrap_" name "\n"                                         \
            ".popsection\n")
/* clang-format on */

#endif
