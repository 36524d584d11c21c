/* R from 3.5 on. It keeps a list of the calls in progress, which names a function as its caller
 * did, and has lines only if the user asks for them. The layouts are in R's src/include/Defn.h. */
#include <glib.h>
#include <setjmp.h>

#include "collectors/scripts/interpreter.h"
#include "common/hash.h"
#include "formats/script.h"

#define MAX_CONTEXTS 4096
#define MAX_ENCLOSURES 32

enum {
    CONTEXT_FLAGS = 8,
    CONTEXT_FUNCTION = 32 + sizeof(sigjmp_buf),
    CONTEXT_CALL = CONTEXT_FUNCTION + 16,
    IS_OF_FUNCTION = 4, /* among the flags */
};

/* An object's members. */
enum {
    LIST_HEAD = 32,
    LIST_TAIL = 40,
    SYMBOL_NAME = 32,
    CLOSURE_ENVIRONMENT = 48,
    ENVIRONMENT_PARENT = 40,
    TEXT_LENGTH = 32,
    TEXT_CONTENT = 48,
};

enum object_type {
    TYPE_SYMBOL = 1,
    TYPE_CLOSURE = 3,
    TYPE_CALL = 6,
    TYPE_TEXT = 9,
};

/* The addresses of R's variables. */
struct r {
    uint64_t context;
    uint64_t global_environment;
    uint64_t base_namespace;
};

static void *open_r(struct memory *memory, const struct symbols *symbols)
{
    (void)memory;
    g_autofree struct r *r = g_new(struct r, 1);
    *r = (struct r){symbols->address_of(symbols, "R_GlobalContext"),
                    symbols->address_of(symbols, "R_GlobalEnv"),
                    symbols->address_of(symbols, "R_BaseNamespace")};
    /* ALTREP came with 3.5, and gave objects today's layout. */
    bool is_known = r->context && r->global_environment && r->base_namespace &&
                    symbols->address_of(symbols, "R_new_altrep");
    return is_known ? g_steal_pointer(&r) : NULL;
}

static bool is_a(struct memory *memory, uint64_t object, enum object_type type)
{
    return (memory_number(memory, object, 1) & 31) == type;
}

/* The `f` of f(), package::f() or object$f(), or else 0. */
static uint64_t symbol_called(struct memory *memory, uint64_t call)
{
    uint64_t callee = is_a(memory, call, TYPE_CALL) ? memory_word(memory, call + LIST_HEAD) : 0;
    if (callee && is_a(memory, callee, TYPE_CALL)) {
        uint64_t operands = memory_word(memory, callee + LIST_TAIL);
        callee = memory_word(memory, memory_word(memory, operands + LIST_TAIL) + LIST_HEAD);
    }
    return callee && is_a(memory, callee, TYPE_SYMBOL) ? callee : 0;
}

/* Every namespace has the base one between it and the global environment. */
static bool is_of_package(const struct r *r, struct memory *memory, uint64_t function)
{
    uint64_t global = memory_word(memory, r->global_environment);
    uint64_t base = memory_word(memory, r->base_namespace);
    if (!is_a(memory, function, TYPE_CLOSURE))
        return true;
    uint64_t environment = memory_word(memory, function + CLOSURE_ENVIRONMENT);
    for (int i = 0; i < MAX_ENCLOSURES && environment != global && environment != base; i++)
        environment = memory_word(memory, environment + ENVIRONMENT_PARENT);
    return environment != global;
}

/* A position's code is a symbol, which R never frees. Its offset is 1 in a package, and -1 for the
 * code that is in no function. */
static size_t read_stack(const void *opened, struct memory *memory, struct script_thread *thread,
                         struct script_position *positions, size_t most)
{
    const struct r *r = opened;
    size_t count = 0;
    if (thread->id != thread->pid)
        return 0;
    uint64_t context = memory_word(memory, r->context);
    for (int i = 0; context && count < most; context = memory_word(memory, context)) {
        memory->has_failed |= ++i > MAX_CONTEXTS;
        if (!(memory_number(memory, context + CONTEXT_FLAGS, sizeof(int)) & IS_OF_FUNCTION))
            continue;
        uint64_t symbol = symbol_called(memory, memory_word(memory, context + CONTEXT_CALL));
        bool in_package = is_of_package(r, memory, memory_word(memory, context + CONTEXT_FUNCTION));
        positions[count++] =
            (struct script_position){hash_add(symbol, in_package), symbol, in_package};
    }
    if (count < most)
        positions[count++] = (struct script_position){0, 0, -1};
    return memory->has_failed ? 0 : count;
}

static void describe(const void *opened, struct memory *memory,
                     const struct script_position *position, struct script_line *line)
{
    (void)opened;
    *line = (struct script_line){0};
    g_strlcpy(line->file, position->offset > 0 ? R_PACKAGE : R_SCRIPT, sizeof line->file);
    if (!position->code) {
        g_strlcpy(line->function, position->offset < 0 ? "<top level>" : "<anonymous>",
                  sizeof line->function);
        return;
    }
    uint64_t name = memory_word(memory, position->code + SYMBOL_NAME);
    uint64_t length = memory_word(memory, name + TEXT_LENGTH);
    if (!is_a(memory, name, TYPE_TEXT) || !memory->read(memory, name + TEXT_CONTENT, line->function,
                                                        MIN(length, sizeof line->function - 1)))
        memory->has_failed = true;
}

const struct interpreter r_interpreter = {"Rf_eval", NULL, open_r, read_stack, describe};
