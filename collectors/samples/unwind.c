#include "collectors/samples/unwind.h"

#include <dwarf.h>
#include <stdlib.h>

#define MAX_OPERANDS 16
#define MAX_GUESSES 8
#define MAX_FRAME_BYTES (1 << 24)

#define MAX_REMEMBERED 32768

/* Arm signs a return address in the bits above these. */
#define ADDRESS_MASK ((UINT64_C(1) << FRAME_OFFSET_BITS) - 1)

struct cpu_state state_of_sample(const uint64_t *registers, const void *stack, uint64_t bytes)
{
    struct cpu_state state = {.stack_bytes = bytes, .stack = stack};
#ifdef __aarch64__
    memcpy(state.registers, registers, sizeof state.registers);
#else
    static const int numbers[REGISTER_COUNT] = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                8, 9, 10, 11, 12, 13, 14, 15};
    for (int i = 0; i < REGISTER_COUNT; i++)
        state.registers[numbers[i]] = registers[i];
#endif
    state.stack_start = state.registers[STACK_POINTER];
    return state;
}

/* Returns false outside the copy of the stack. */
static bool state_read(const struct cpu_state *state, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - state->stack_start;
    if (offset > state->stack_bytes || state->stack_bytes - offset < sizeof *value)
        return false;
    memcpy(value, state->stack + offset, sizeof *value);
    return true;
}

static bool read_register(const struct cpu_state *state, uint64_t number, uint64_t offset,
                          uint64_t *value)
{
    if (number >= REGISTER_COUNT)
        return false;
    *value = state->registers[number] + offset;
    return true;
}

/* Returns false unless the operation only pushes a value. */
static bool make_operand(const struct cpu_state *state, const Dwarf_Op *operation,
                         uint64_t frame_address, uint64_t *value)
{
    unsigned atom = operation->atom;
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return read_register(state, atom - DW_OP_breg0, operation->number, value);
    if (atom == DW_OP_bregx || atom == DW_OP_regx)
        return read_register(state, operation->number, atom == DW_OP_bregx ? operation->number2 : 0,
                             value);
    if (atom == DW_OP_call_frame_cfa)
        *value = frame_address;
    else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        *value = atom - DW_OP_lit0;
    else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        *value = operation->number;
    else
        return false;
    return true;
}

static bool change_operand(const struct cpu_state *state, const Dwarf_Op *operation, uint64_t *top)
{
    if (operation->atom == DW_OP_plus_uconst)
        *top += operation->number;
    return operation->atom == DW_OP_plus_uconst || operation->atom == DW_OP_stack_value ||
           (operation->atom == DW_OP_deref && state_read(state, *top, top));
}

/* DWARF's operations on two operands. Here are only those that PLTs, realigned stacks and
 * hand-written code use. */
static bool combine_operands(unsigned atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_drop:
        return true;
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

/* Works out a rule of libdw's for a frame. Returns false if it cannot. */
static bool state_evaluate(const struct cpu_state *state, const Dwarf_Op *operations, size_t count,
                           uint64_t frame_address, uint64_t *result)
{
    uint64_t operands[MAX_OPERANDS];
    size_t used = 0;
    for (const Dwarf_Op *next = operations; next < operations + count; next++) {
        if (used < MAX_OPERANDS && make_operand(state, next, frame_address, &operands[used]))
            used++;
        else if (used >= 2 && combine_operands(next->atom, &operands[used - 2], operands[used - 1]))
            used--;
        else if (!used || !change_operand(state, next, &operands[used - 1]))
            return false;
    }
    if (used)
        *result = operands[used - 1];
    return used > 0;
}

struct remembered {
    uint64_t frame;
    Dwarf_Frame *rules; /* NULL if the address has none */
};

/* The kernel maps nothing below this. */
#define LOWEST_CODE 4096

enum outcome {
    IN_CALLER,
    INTERRUPTED, /* in the function that a signal has stopped */
    AT_END,
    FAILED
};

static void forget(void *remembered)
{
    free(((struct remembered *)remembered)->rules);
    g_free(remembered);
}

struct unwinder *unwinder_create(void)
{
    struct unwinder *unwinder = g_new0(struct unwinder, 1);
    unwinder->remembered = g_hash_table_new_full(g_int64_hash, g_int64_equal, forget, NULL);
    return unwinder;
}

static uint64_t frame_at(struct location location)
{
    return location.module
               ? location.module->number << FRAME_OFFSET_BITS | frame_offset(location.address)
               : 0;
}

static Dwarf_Frame *rules_at(GHashTable *remembered, struct location location)
{
    if (!location.module || !location.module->rules)
        return NULL;
    uint64_t frame = frame_at(location);
    struct remembered *known = g_hash_table_lookup(remembered, &frame);
    if (known)
        return known->rules;
    if (g_hash_table_size(remembered) == MAX_REMEMBERED)
        g_hash_table_remove_all(remembered);
    known = g_new(struct remembered, 1);
    known->frame = frame;
    if (dwarf_cfi_addrframe(location.module->rules, location.address, &known->rules) != 0)
        known->rules = NULL;
    g_hash_table_add(remembered, known);
    return known->rules;
}

/* Sets what the register had in the caller. AT_END if the rules say that it had nothing. */
static enum outcome restore(const struct cpu_state *state, Dwarf_Frame *rules, int number,
                            uint64_t frame_address, uint64_t *value)
{
    Dwarf_Op scratch[3];
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    uint64_t result = 0;
    if (number < 0 || number >= REGISTER_COUNT ||
        dwarf_frame_register(rules, number, scratch, &operations, &count) != 0)
        return FAILED;
    *value = state->registers[number];
    if (count == 0)
        return operations ? AT_END : IN_CALLER;
    if (!state_evaluate(state, operations, count, frame_address, &result))
        return FAILED;
    unsigned last = operations[count - 1].atom;
    if (last == DW_OP_stack_value || last == DW_OP_regx) {
        *value = result;
        return IN_CALLER;
    }
    /* In an epilogue, a rule may still name the slot that the register has been popped from. */
    return result < state->stack_start || state_read(state, result, value) ? IN_CALLER : FAILED;
}

static enum outcome unwind_by_rules(struct cpu_state *state, Dwarf_Frame *rules)
{
    static const int kept[] = {FRAME_POINTER, BASE_POINTER};
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    uint64_t frame_address = 0;
    bool is_signal = false;
    int link = dwarf_frame_info(rules, NULL, NULL, &is_signal);
    if (dwarf_frame_cfa(rules, &operations, &count) != 0 ||
        !state_evaluate(state, operations, count, 0, &frame_address))
        return FAILED;
    uint64_t return_address = 0;
    enum outcome outcome = restore(state, rules, link, frame_address, &return_address);
    if (outcome != IN_CALLER)
        return outcome;
    uint64_t values[G_N_ELEMENTS(kept)] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        restore(state, rules, kept[i], frame_address, &values[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        state->registers[kept[i]] = values[i];
    state->registers[STACK_POINTER] = frame_address;
    state->registers[PROGRAM_COUNTER] = return_address & ADDRESS_MASK;
    return !return_address ? AT_END : is_signal ? INTERRUPTED : IN_CALLER;
}

/* For code without tables: Go's, a JIT's, and some that is written by hand. */
static enum outcome unwind_by_frame_pointer(struct cpu_state *state)
{
    uint64_t *registers = state->registers;
    uint64_t base = registers[FRAME_POINTER];
    if (base < registers[STACK_POINTER] || !state_read(state, base, &registers[FRAME_POINTER]) ||
        !state_read(state, base + sizeof base, &registers[PROGRAM_COUNTER]))
        return FAILED;
    registers[STACK_POINTER] = base + 2 * sizeof base;
    registers[PROGRAM_COUNTER] &= ADDRESS_MASK;
    return IN_CALLER;
}

/* After a call through a bad pointer, nothing has run that could have moved the return address. */
static enum outcome unwind_bad_call(struct cpu_state *state)
{
    uint64_t *registers = state->registers;
#ifdef __aarch64__
    registers[PROGRAM_COUNTER] = registers[FRAME_POINTER + 1] & ADDRESS_MASK;
#else
    if (!state_read(state, registers[STACK_POINTER], &registers[PROGRAM_COUNTER]))
        return FAILED;
    registers[STACK_POINTER] += sizeof *registers;
#endif
    return IN_CALLER;
}

/* A return address is that of the instruction after the call, which may be of another line. */
void unwind(struct unwinder *unwinder, struct process *process, struct cpu_state state,
            struct sampled_stack *stack)
{
    enum outcome outcome = INTERRUPTED;
    while (outcome < AT_END && stack->depth < MAX_UNWOUND_FRAMES) {
        struct location location =
            process_locate(process, state.registers[PROGRAM_COUNTER] - (outcome == IN_CALLER));
        if (!location.is_code && stack->depth)
            break;
        /* Just-in-time code grows without a sign in /proc. */
        process->code_print = location.is_code ? process->code_print : 0;
        unwinder->stack_pointers[stack->depth] = state.registers[STACK_POINTER];
        stack->frames[stack->depth++] = frame_at(location);
        if (frame_at(location) - process->evaluator.start < process->evaluator.size)
            return;
        Dwarf_Frame *rules = rules_at(unwinder->remembered, location);
        outcome = rules ? unwind_by_rules(&state, rules)
                  : state.registers[PROGRAM_COUNTER] < LOWEST_CODE
                      ? unwind_bad_call(&state)
                      : unwind_by_frame_pointer(&state);
        stack->flags |= outcome == INTERRUPTED ? STACK_IN_HANDLER : 0;
    }
    if (outcome != AT_END)
        stack->flags |= STACK_CUT;
}

/* Code that is built without optimization finds its frame by the frame pointer, which the kernel
 * does not tell for a sleeping thread. If no callee has saved it, it is the address of a saved
 * frame pointer and a return address, from which the stack can be followed to its end. */
void unwind_asleep(struct unwinder *unwinder, struct process *process, struct cpu_state state,
                   struct sampled_stack *stack)
{
    const struct sampled_stack empty = *stack;
    unwind(unwinder, process, state, stack);
    uint64_t saved = 0;
    uint64_t caller = 0;
    unsigned guesses = 0;
    for (uint64_t at = state.stack_start;
         (stack->flags & STACK_CUT) && guesses < MAX_GUESSES && state_read(&state, at, &saved) &&
         state_read(&state, at + sizeof at, &caller);
         at += sizeof at) {
        if (!process_locate(process, caller).is_code ||
            (saved > UINT16_MAX && saved - at > MAX_FRAME_BYTES))
            continue;
        guesses++;
        *stack = empty;
        state.registers[FRAME_POINTER] = at;
        unwind(unwinder, process, state, stack);
    }
    if (guesses && (stack->flags & STACK_CUT)) {
        *stack = empty;
        state.registers[FRAME_POINTER] = 0;
        unwind(unwinder, process, state, stack);
    }
}
