#include "injector/core/side_stack.h"

#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/hash.h"

/* Valgrind takes a short jump of the stack pointer for a large frame, unless it knows the stack. */
#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else
#define VALGRIND_STACK_REGISTER(start, end) 0
#endif

/* We need a tenth of it. The rest is for a signal handler of the program's that interrupts us, and
 * takes no memory until it is used. */
#define STACK_BYTES ((size_t)256 * 1024)
#define GUARD_BYTES ((size_t)64 * 1024)

#define KEPT_STACKS 256
#define IN_USE ((char *)1)

/* Each is the top of a free stack, IN_USE, or NULL before its first use. They belong to no thread,
 * so a call from a signal handler, or a longjmp out of one, needs no special care. */
static char *tops[KEPT_STACKS];

/* The frame pointer leads back to the caller's stack, and the unwinding tables say so. There is
 * room above the first frame: one that ends in a jump to syscall() has a seventh argument read. */
#if defined(__x86_64__)
#define SWITCH_INSTRUCTIONS                                                                        \
    "push %rbp\n"                                                                                  \
    ".cfi_def_cfa_offset 16\n"                                                                     \
    ".cfi_offset %rbp, -16\n"                                                                      \
    "mov %rsp, %rbp\n"                                                                             \
    ".cfi_def_cfa_register %rbp\n"                                                                 \
    "test %r9, %r9\n"                                                                              \
    "cmovnz %r9, %rsp\n"                                                                           \
    "sub $16, %rsp\n"                                                                              \
    "call *%r8\n"                                                                                  \
    "leave\n"                                                                                      \
    ".cfi_def_cfa %rsp, 8\n"                                                                       \
    "ret\n"
#elif defined(__aarch64__)
#define SWITCH_INSTRUCTIONS                                                                        \
    "stp x29, x30, [sp, -16]!\n"                                                                   \
    ".cfi_def_cfa_offset 16\n"                                                                     \
    ".cfi_offset x29, -16\n"                                                                       \
    ".cfi_offset x30, -8\n"                                                                        \
    "mov x29, sp\n"                                                                                \
    ".cfi_def_cfa_register x29\n"                                                                  \
    "cmp x5, 0\n"                                                                                  \
    "csel x5, x5, x29, ne\n"                                                                       \
    "mov sp, x5\n"                                                                                 \
    "blr x4\n"                                                                                     \
    "mov sp, x29\n"                                                                                \
    "ldp x29, x30, [sp], 16\n"                                                                     \
    ".cfi_def_cfa sp, 0\n"                                                                         \
    ".cfi_restore x29\n"                                                                           \
    ".cfi_restore x30\n"                                                                           \
    "ret\n"
#else
#error "say here how this architecture switches stacks"
#endif

__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl side_stack_switch\n"
        ".hidden side_stack_switch\n"
        ".type side_stack_switch, %function\n"
        "side_stack_switch:\n"
        ".cfi_startproc\n" SWITCH_INSTRUCTIONS ".cfi_endproc\n"
        ".size side_stack_switch, . - side_stack_switch\n"
        ".popsection\n");

/* By syscall(), since some MPI libraries hook mmap and take locks there. NULL if it fails. */
static char *map_stack(void)
{
    int saved_errno = errno;
    const size_t bytes = GUARD_BYTES + STACK_BYTES;
    char *top = NULL;
    char *start = (char *)syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0L);
    if (start != MAP_FAILED) {
        syscall(SYS_mprotect, start, GUARD_BYTES, PROT_NONE);
        top = start + bytes;
        (void)VALGRIND_STACK_REGISTER(top - STACK_BYTES, top);
    }
    errno = saved_errno;
    return top;
}

/* Each thread starts at an entry of its own, so that it finds the same stack again, and free. */
struct side_stack side_stack_take(void)
{
    uint64_t first = hash_mix((uintptr_t)&errno);
    for (unsigned i = 0; i < KEPT_STACKS; i++) {
        char **entry = &tops[(first + i) % KEPT_STACKS];
        char *top = __atomic_exchange_n(entry, IN_USE, __ATOMIC_ACQUIRE);
        if (top != IN_USE)
            return (struct side_stack){top ? top : map_stack(), entry};
    }
    return (struct side_stack){map_stack(), NULL};
}

void side_stack_give_back(struct side_stack stack)
{
    if (stack.entry)
        __atomic_store_n(stack.entry, stack.top, __ATOMIC_RELEASE);
    else if (stack.top)
        syscall(SYS_munmap, stack.top - STACK_BYTES - GUARD_BYTES, GUARD_BYTES + STACK_BYTES);
}

unsigned side_stacks_in_use(void)
{
    unsigned count = 0;
    for (unsigned i = 0; i < KEPT_STACKS; i++)
        count += __atomic_load_n(&tops[i], __ATOMIC_SEQ_CST) == IN_USE;
    return count;
}
