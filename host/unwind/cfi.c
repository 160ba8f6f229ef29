#include "host/unwind/cfi.h"

#include <dwarf.h>

struct translation {
	const struct arch *arch;
	struct rule *rule;
	struct arena *arena;
	struct expression expressions[1 + SLOT_COUNT]; /* the first is the CFA's */
	size_t expression_count;
};

static struct expression keep_expression(struct arena *arena, const Dwarf_Op *ops, size_t count)
{
	return (struct expression){arena_copy(arena, ops, count * sizeof(*ops)), count};
}

/* libdw gives every kind of recovery as an expression. The usual ones become a single step. */
static void add_recovery(struct translation *to, unsigned slot, const Dwarf_Op *ops, size_t count)
{
	struct recovery *recovery = &to->rule->recoveries[to->rule->count++];
	bool is_value = ops[count - 1].atom == DW_OP_stack_value;
	size_t steps = count - is_value;

	recovery->slot = (uint8_t)slot;
	if (ops[0].atom == DW_OP_call_frame_cfa &&
	    (steps == 1 || (steps == 2 && ops[1].atom == DW_OP_plus_uconst))) {
		recovery->how = is_value ? EQUALS_OFFSET : SAVED_AT_OFFSET;
		recovery->operand = steps == 2 ? (int32_t)ops[1].number : 0;
		return;
	}
	to->rule->reorders = true;
	if (count == 1 && ops[0].atom == DW_OP_regx) {
		recovery->how = COPIED_TO_SLOT;
		recovery->operand = arch_slot(to->arch, ops[0].number);
	} else {
		recovery->how = BY_EXPRESSION;
		recovery->operand = (int32_t)to->expression_count;
		to->expressions[to->expression_count++] = keep_expression(to->arena, ops, count);
	}
}

static bool reads_red_zone(const struct arch *arch, const Dwarf_Op *ops, size_t count)
{
	return count == 3 && ops[0].atom == DW_OP_breg0 + arch->sp_slot &&
	       (int64_t)ops[0].number < 0 && ops[1].atom == DW_OP_deref &&
	       ops[2].atom == DW_OP_plus_uconst;
}

static bool translate_cfa(struct translation *to, Dwarf_Frame *frame)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
		return false;
	int slot =
		count == 1 && ops->atom == DW_OP_bregx ? arch_slot(to->arch, ops->number) : NO_SLOT;

	if (slot != NO_SLOT) {
		to->rule->cfa_slot = (uint8_t)slot;
		to->rule->cfa_offset = (int64_t)ops->number2;
	} else {
		to->expressions[0] = keep_expression(to->arena, ops, count);
		to->rule->in_red_zone = reads_red_zone(to->arch, ops, count);
		to->rule->cfa_offset = to->rule->in_red_zone ? (int64_t)ops[2].number : 0;
	}
	return true;
}

static bool is_copy_in_stale_slot(const struct arch *arch, const Dwarf_Op *op)
{
	int slot = op->atom == DW_OP_regx ? arch_slot(arch, op->number) : NO_SLOT;

	return slot != NO_SLOT && (arch->stale_slots >> slot & 1);
}

static bool equals_cfa(const Dwarf_Op *ops, size_t count)
{
	return count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
	       ops[1].atom == DW_OP_stack_value;
}

static bool translate_registers(struct translation *to, Dwarf_Frame *frame)
{
	const struct arch *arch = to->arch;
	struct rule *rule = to->rule;

	for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
		int number = arch_dwarf_number(arch, slot);
		Dwarf_Op room[3], *ops;
		size_t count;

		if (number < 0 || (slot == arch->pc_slot && slot != rule->return_slot))
			continue;
		if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
			return false;
		/* libdw also calls some preserved registers undefined, so ask only of this one. */
		if (!count && ops && slot == rule->return_slot)
			rule->kind = RULE_OUTERMOST;
		/* No code returns to its stack: MIPS has borrowed this default from arm64. */
		if (count && slot == rule->return_slot && equals_cfa(ops, count))
			continue;
		/* The CFA gives the same stack pointer as a copy that may be stale. */
		if (count && !(slot == arch->sp_slot && is_copy_in_stale_slot(arch, ops)))
			add_recovery(to, slot, ops, count);
	}
	return true;
}

/* glibc's arm64 resolver forgets the pair that the PLT pushed, which holds its return address. */
static void include_return_address(struct rule *rule, const struct arch *arch)
{
	int32_t missing = 0;

	for (unsigned i = 0; i < rule->count; i++) {
		const struct recovery *recovery = &rule->recoveries[i];

		if (recovery->slot == rule->return_slot && recovery->how == SAVED_AT_OFFSET &&
		    recovery->operand >= 0 && recovery->operand < 2 * (int32_t)arch->word_size)
			missing = recovery->operand + (int32_t)arch->word_size;
	}
	if (rule->kind != RULE_CALLED || rule->expressions)
		return;
	rule->cfa_offset += missing;
	for (unsigned i = 0; i < rule->count; i++)
		if (rule->recoveries[i].how == SAVED_AT_OFFSET)
			rule->recoveries[i].operand =
				(int32_t)((int64_t)rule->recoveries[i].operand - missing);
}

bool cfi_rule(Dwarf_CFI *cfi, const struct arch *arch, uint64_t address, struct arena *arena,
	      struct rule *rule)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	struct translation to = {.arch = arch, .rule = rule, .arena = arena, .expression_count = 1};
	Dwarf_Addr start, end;
	bool is_signal;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
		return false;

	int return_slot =
		arch_slot(arch, (uint64_t)dwarf_frame_info(frame, &start, &end, &is_signal));

	if (return_slot == NO_SLOT)
		return false;
	rule_start(rule, 0, 0, (unsigned)return_slot);
	if (is_signal)
		rule->kind = RULE_SIGNAL;
	if (!translate_registers(&to, frame) ||
	    (rule->kind != RULE_OUTERMOST && !translate_cfa(&to, frame)))
		return false;
	if (to.expression_count > 1 || to.expressions[0].count)
		rule->expressions = arena_copy(arena, to.expressions,
					       to.expression_count * sizeof(to.expressions[0]));
	include_return_address(rule, arch);
	return true;
}
