#include "collectors/samples/unwind.h"

#include <dwarf.h>
#include <stdlib.h>

#define MAX_REMEMBERED 32768

/* Arm signs a return address in the bits above these. */
#define ADDRESS_MASK ((UINT64_C(1) << FRAME_OFFSET_BITS) - 1)

struct remembered {
    uint64_t frame;
    Dwarf_Frame *rules; /* NULL if the address has none */
};

struct unwinder {
    GHashTable *remembered;
};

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
    struct unwinder *unwinder = g_new(struct unwinder, 1);
    unwinder->remembered = g_hash_table_new_full(g_int64_hash, g_int64_equal, forget, NULL);
    return unwinder;
}

static uint64_t frame_at(struct location location)
{
    return location.module
               ? location.module->number << FRAME_OFFSET_BITS | frame_offset(location.address)
               : 0;
}

static Dwarf_Frame *rules_at(struct unwinder *unwinder, struct location location)
{
    if (!location.module || !location.module->rules)
        return NULL;
    uint64_t frame = frame_at(location);
    struct remembered *known = g_hash_table_lookup(unwinder->remembered, &frame);
    if (known)
        return known->rules;
    if (g_hash_table_size(unwinder->remembered) == MAX_REMEMBERED)
        g_hash_table_remove_all(unwinder->remembered);
    known = g_new(struct remembered, 1);
    known->frame = frame;
    if (dwarf_cfi_addrframe(location.module->rules, location.address, &known->rules) != 0)
        known->rules = NULL;
    g_hash_table_add(unwinder->remembered, known);
    return known->rules;
}

/* Sets what the register had in the caller. AT_END if the rules say that it had nothing. */
static enum outcome restore(const struct machine *machine, Dwarf_Frame *rules, int number,
                            uint64_t frame_address, uint64_t *value)
{
    Dwarf_Op room[3];
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    uint64_t result = 0;
    if (number < 0 || number >= REGISTER_COUNT ||
        dwarf_frame_register(rules, number, room, &operations, &count) != 0)
        return FAILED;
    *value = machine->registers[number];
    if (count == 0)
        return operations ? AT_END : IN_CALLER;
    if (!machine_evaluate(machine, operations, count, frame_address, &result))
        return FAILED;
    unsigned last = operations[count - 1].atom;
    if (last == DW_OP_stack_value || last == DW_OP_regx) {
        *value = result;
        return IN_CALLER;
    }
    /* In an epilogue, a rule may still name the slot that the register has been popped from. */
    return result < machine->stack_start || machine_read(machine, result, value) ? IN_CALLER
                                                                                 : FAILED;
}

static enum outcome step_by_rules(struct machine *machine, Dwarf_Frame *rules)
{
    static const int kept[] = {FRAME_POINTER, BASE_POINTER};
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    uint64_t frame_address = 0;
    bool is_signal = false;
    int link = dwarf_frame_info(rules, NULL, NULL, &is_signal);
    if (dwarf_frame_cfa(rules, &operations, &count) != 0 ||
        !machine_evaluate(machine, operations, count, 0, &frame_address))
        return FAILED;
    uint64_t return_address = 0;
    enum outcome outcome = restore(machine, rules, link, frame_address, &return_address);
    if (outcome != IN_CALLER)
        return outcome;
    uint64_t values[G_N_ELEMENTS(kept)] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        restore(machine, rules, kept[i], frame_address, &values[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        machine->registers[kept[i]] = values[i];
    machine->registers[STACK_POINTER] = frame_address;
    machine->registers[PROGRAM_COUNTER] = return_address & ADDRESS_MASK;
    return !return_address ? AT_END : is_signal ? INTERRUPTED : IN_CALLER;
}

/* For code without tables: Go's, a JIT's, and some that is written by hand. */
static enum outcome step_by_frame_pointer(struct machine *machine)
{
    uint64_t *registers = machine->registers;
    uint64_t base = registers[FRAME_POINTER];
    if (base < registers[STACK_POINTER] ||
        !machine_read(machine, base, &registers[FRAME_POINTER]) ||
        !machine_read(machine, base + sizeof base, &registers[PROGRAM_COUNTER]))
        return FAILED;
    registers[STACK_POINTER] = base + 2 * sizeof base;
    registers[PROGRAM_COUNTER] &= ADDRESS_MASK;
    return IN_CALLER;
}

/* A return address is that of the instruction after the call, which may be of another line. */
void unwind(struct unwinder *unwinder, struct process *process, struct machine machine,
            struct sampled_stack *stack)
{
    enum outcome outcome = INTERRUPTED;
    while (outcome < AT_END && stack->depth < MAX_UNWOUND_FRAMES) {
        struct location location =
            process_locate(process, machine.registers[PROGRAM_COUNTER] - (outcome == IN_CALLER));
        if (!location.is_code && stack->depth)
            break;
        stack->frames[stack->depth++] = frame_at(location);
        Dwarf_Frame *rules = rules_at(unwinder, location);
        outcome = rules ? step_by_rules(&machine, rules) : step_by_frame_pointer(&machine);
    }
    if (outcome != AT_END)
        stack->flags |= STACK_CUT;
}
