#include "host/unwind/cfi.h"

#include <dwarf.h>

struct translation {
	struct rule *rule;
	struct arena *arena;
	struct expression expressions[1 + COLUMN_COUNT]; /* the first is the CFA's */
	size_t expression_count;
};

static struct expression keep_expression(struct arena *arena, const Dwarf_Op *ops, size_t count)
{
	return (struct expression){arena_copy(arena, ops, count * sizeof(*ops)), count};
}

/* libdw gives every kind of recovery as an expression. The usual ones become a single step. */
static void add_recovery(struct translation *to, unsigned column, const Dwarf_Op *ops, size_t count)
{
	struct recovery *recovery = &to->rule->recoveries[to->rule->count++];
	bool is_value = ops[count - 1].atom == DW_OP_stack_value;
	size_t steps = count - is_value;

	recovery->column = (uint8_t)column;
	if (ops[0].atom == DW_OP_call_frame_cfa &&
	    (steps == 1 || (steps == 2 && ops[1].atom == DW_OP_plus_uconst))) {
		recovery->how = is_value ? EQUALS_OFFSET : SAVED_AT_OFFSET;
		recovery->operand = steps == 2 ? (int32_t)ops[1].number : 0;
		return;
	}
	to->rule->reorders = true;
	if (count == 1 && ops[0].atom == DW_OP_regx) {
		recovery->how = COPIED_TO_COLUMN;
		recovery->operand = (int32_t)ops[0].number;
	} else {
		recovery->how = BY_EXPRESSION;
		recovery->operand = (int32_t)to->expression_count;
		to->expressions[to->expression_count++] = keep_expression(to->arena, ops, count);
	}
}

static bool translate_cfa(struct translation *to, Dwarf_Frame *frame)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
		return false;
	if (count == 1 && ops->atom == DW_OP_bregx && ops->number < COLUMN_COUNT) {
		to->rule->cfa_column = (uint8_t)ops->number;
		to->rule->cfa_offset = (int64_t)ops->number2;
	} else {
		to->expressions[0] = keep_expression(to->arena, ops, count);
	}
	return true;
}

static bool translate_registers(struct translation *to, Dwarf_Frame *frame, const struct arch *arch)
{
	struct rule *rule = to->rule;

	for (unsigned column = 0; column < COLUMN_COUNT; column++) {
		Dwarf_Op room[3], *ops;
		size_t count;

		if (column == arch->pc_column && column != rule->return_column)
			continue;
		if (dwarf_frame_register(frame, (int)column, room, &ops, &count) != 0)
			return false;
		/* libdw calls some preserved registers undefined, so believe it of this one only.
		 */
		if (!count && ops && column == rule->return_column)
			rule->kind = RULE_OUTERMOST;
		/* The CFA gives the same stack pointer as a copy that may be stale. */
		if (count && !(column == arch->sp_column && ops->atom == DW_OP_regx &&
			       (arch->stale_columns >> ops->number % 64 & 1)))
			add_recovery(to, column, ops, count);
	}
	return true;
}

/* glibc's arm64 resolver forgets the pair that the PLT pushed, which holds its return address. */
static void include_return_address(struct rule *rule, const struct arch *arch)
{
	int32_t missing = 0;

	for (unsigned i = 0; i < rule->count; i++) {
		const struct recovery *recovery = &rule->recoveries[i];

		if (recovery->column == rule->return_column && recovery->how == SAVED_AT_OFFSET &&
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
	struct translation to = {.rule = rule, .arena = arena, .expression_count = 1};
	Dwarf_Addr start, end;
	bool is_signal;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
		return false;

	int return_column = dwarf_frame_info(frame, &start, &end, &is_signal);

	if (return_column < 0 || return_column >= COLUMN_COUNT)
		return false;
	rule_start(rule, 0, 0, (unsigned)return_column);
	if (is_signal)
		rule->kind = RULE_SIGNAL;
	if (!translate_registers(&to, frame, arch) ||
	    (rule->kind != RULE_OUTERMOST && !translate_cfa(&to, frame)))
		return false;
	if (to.expression_count > 1 || to.expressions[0].count)
		rule->expressions = arena_copy(arena, to.expressions,
					       to.expression_count * sizeof(to.expressions[0]));
	include_return_address(rule, arch);
	return true;
}
