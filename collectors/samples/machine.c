#include "collectors/samples/machine.h"

#include <dwarf.h>
#include <string.h>

#define MAX_OPERANDS 16

struct machine machine_of_sample(const uint64_t *registers, const void *stack, uint64_t bytes)
{
    struct machine machine = {.stack_bytes = bytes, .stack = stack};
#ifdef __aarch64__
    memcpy(machine.registers, registers, sizeof machine.registers);
#else
    static const int numbers[REGISTER_COUNT] = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                8, 9, 10, 11, 12, 13, 14, 15};
    for (int i = 0; i < REGISTER_COUNT; i++)
        machine.registers[numbers[i]] = registers[i];
#endif
    machine.stack_start = machine.registers[STACK_POINTER];
    return machine;
}

bool machine_read(const struct machine *machine, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - machine->stack_start;
    if (offset > machine->stack_bytes || machine->stack_bytes - offset < sizeof *value)
        return false;
    memcpy(value, machine->stack + offset, sizeof *value);
    return true;
}

static bool read_register(const struct machine *machine, uint64_t number, uint64_t offset,
                          uint64_t *value)
{
    if (number >= REGISTER_COUNT)
        return false;
    *value = machine->registers[number] + offset;
    return true;
}

/* Returns false unless the operation only pushes a value. */
static bool make_operand(const struct machine *machine, const Dwarf_Op *operation,
                         uint64_t frame_address, uint64_t *value)
{
    unsigned atom = operation->atom;
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return read_register(machine, atom - DW_OP_breg0, operation->number, value);
    if (atom == DW_OP_bregx || atom == DW_OP_regx)
        return read_register(machine, operation->number,
                             atom == DW_OP_bregx ? operation->number2 : 0, value);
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

static bool change_operand(const struct machine *machine, const Dwarf_Op *operation, uint64_t *top)
{
    if (operation->atom == DW_OP_plus_uconst)
        *top += operation->number;
    return operation->atom == DW_OP_plus_uconst || operation->atom == DW_OP_stack_value ||
           (operation->atom == DW_OP_deref && machine_read(machine, *top, top));
}

/* Those that PLTs, realigned stacks and hand-written code use. */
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

bool machine_evaluate(const struct machine *machine, const Dwarf_Op *operations, size_t count,
                      uint64_t frame_address, uint64_t *result)
{
    uint64_t operands[MAX_OPERANDS];
    size_t used = 0;
    for (const Dwarf_Op *next = operations; next < operations + count; next++) {
        if (used < MAX_OPERANDS && make_operand(machine, next, frame_address, &operands[used]))
            used++;
        else if (used >= 2 && combine_operands(next->atom, &operands[used - 2], operands[used - 1]))
            used--;
        else if (!used || !change_operand(machine, next, &operands[used - 1]))
            return false;
    }
    if (used)
        *result = operands[used - 1];
    return used > 0;
}
