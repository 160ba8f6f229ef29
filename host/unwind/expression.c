/* The DWARF expressions that unwind tables may hold. libdw decodes them; this runs them. */
#include <dwarf.h>

#include "host/unwind/frame_state.h"

enum {
	STACK_SIZE = 64,
	MAX_STEPS = 1000,
	BRANCH_SIZE = 3,
};

struct evaluation {
	const struct frame_state *state;
	uint64_t stack[STACK_SIZE];
	size_t depth;
	enum step_result result;
};

static void stop(struct evaluation *run, enum step_result result)
{
	if (run->result == STEP_DONE)
		run->result = result;
}

static void push(struct evaluation *run, uint64_t value)
{
	if (run->depth == STACK_SIZE)
		stop(run, STEP_IMPOSSIBLE);
	else
		run->stack[run->depth++] = frame_word(run->state, value);
}

static uint64_t peek(struct evaluation *run, uint64_t below)
{
	if (below < run->depth)
		return run->stack[run->depth - 1 - below];
	stop(run, STEP_IMPOSSIBLE);
	return 0;
}

static uint64_t pop(struct evaluation *run)
{
	uint64_t value = peek(run, 0);

	run->depth -= run->depth > 0;
	return value;
}

static int64_t as_signed(const struct evaluation *run, uint64_t value)
{
	return run->state->arch->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static void push_register(struct evaluation *run, uint64_t dwarf_number, uint64_t offset)
{
	uint64_t slot = (uint64_t)arch_slot(run->state->arch, dwarf_number);
	uint64_t value = 0;

	stop(run, frame_register(run->state, slot, &value));
	push(run, value + offset);
}

static void dereference(struct evaluation *run, uint64_t size)
{
	uint64_t address = pop(run), value = 0;

	if (size > sizeof(value) || __builtin_popcountll(size) != 1)
		stop(run, STEP_IMPOSSIBLE);
	else if (!frame_load(run->state, address, size, &value))
		stop(run, STEP_BEYOND_DUMP);
	push(run, value);
}

static uint64_t combine(struct evaluation *run, uint8_t operation, uint64_t a, uint64_t b)
{
	int64_t signed_a = as_signed(run, a), signed_b = as_signed(run, b);

	switch (operation) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)(signed_a >> MIN(b, 63));
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	default:
		break;
	}
	if (operation == DW_OP_mod && b)
		return a % b;
	if (operation == DW_OP_div && b)
		return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
	stop(run, STEP_IMPOSSIBLE);
	return 0;
}

/* Moves the top entry down, below the `count - 1` next ones. */
static void rotate(struct evaluation *run, size_t count)
{
	uint64_t top = peek(run, 0);

	peek(run, count - 1);
	if (run->result != STEP_DONE)
		return;

	uint64_t *lowest = &run->stack[run->depth - count];

	memmove(lowest + 1, lowest, (count - 1) * sizeof(*lowest));
	*lowest = top;
}

static void execute(struct evaluation *run, const Dwarf_Op *op, uint64_t cfa)
{
	uint64_t top;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(run, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(run, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(run, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(run, op->number, op->number2);
	case DW_OP_call_frame_cfa:
		return push(run, cfa);
	case DW_OP_deref:
		return dereference(run, run->state->arch->word_size);
	case DW_OP_deref_size:
		return dereference(run, op->number);
	case DW_OP_dup:
		return push(run, peek(run, 0));
	case DW_OP_over:
		return push(run, peek(run, 1));
	case DW_OP_pick:
		return push(run, peek(run, op->number));
	case DW_OP_drop:
		return (void)pop(run);
	case DW_OP_swap:
		return rotate(run, 2);
	case DW_OP_rot:
		return rotate(run, 3);
	case DW_OP_plus_uconst:
		return push(run, pop(run) + op->number);
	case DW_OP_neg:
		return push(run, -pop(run));
	case DW_OP_not:
		return push(run, ~pop(run));
	case DW_OP_abs:
		top = pop(run);
		return push(run, as_signed(run, top) < 0 ? -top : top);
	case DW_OP_nop:
	case DW_OP_stack_value:
		return;
	default:
		top = pop(run);
		return push(run, combine(run, op->atom, pop(run), top));
	}
}

/* The operation that a branch leads to; the count if it leads past the last. */
static size_t branch_target(const struct expression *expression, const Dwarf_Op *branch)
{
	Dwarf_Word offset = branch->offset + BRANCH_SIZE + (Dwarf_Word)(int16_t)branch->number;
	size_t index = 0;

	while (index < expression->count && expression->operations[index].offset != offset)
		index++;
	return index;
}

enum step_result expression_evaluate(const struct expression *expression,
				     const struct frame_state *state, uint64_t cfa,
				     bool is_location, uint64_t *result)
{
	struct evaluation run = {.state = state};

	for (size_t next = 0, steps = 0; next < expression->count && run.result == STEP_DONE;) {
		const Dwarf_Op *op = &expression->operations[next++];

		if (++steps > MAX_STEPS)
			return STEP_IMPOSSIBLE;
		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			execute(&run, op, cfa);
		else if (op->atom == DW_OP_skip || pop(&run))
			next = branch_target(expression, op);
	}
	if (is_location && expression->operations[expression->count - 1].atom != DW_OP_stack_value)
		dereference(&run, state->arch->word_size);
	*result = pop(&run);
	return run.result;
}
