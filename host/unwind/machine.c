#include "host/unwind/machine.h"

static const struct recovery *saved_place(const struct rule *rule, int column)
{
	for (unsigned i = 0; i < rule->count; i++)
		if (rule->recoveries[i].column == column &&
		    rule->recoveries[i].how == SAVED_AT_OFFSET)
			return &rule->recoveries[i];
	return NULL;
}

/* After a step by frame pointer, only this frame's own frame pointer says where it lies. */
static enum step_result cfa_by_frame_pointer(const struct machine *machine, const struct rule *rule,
					     uint64_t *cfa)
{
	const struct recovery *saved = saved_place(rule, machine->arch->frame_column);

	if (!saved)
		return STEP_IMPOSSIBLE;

	enum step_result result = machine_register(machine, saved->column, cfa);

	*cfa -= (uint64_t)saved->operand;
	return result;
}

/* A lost frame pointer often equals the stack pointer. The caller's saved one confirms that. */
static enum step_result cfa_by_stack_pointer(const struct machine *machine, const struct rule *rule,
					     uint64_t *cfa)
{
	const struct arch *arch = machine->arch;
	const struct recovery *saved = saved_place(rule, (int)arch->sp_column);
	uint64_t caller_sp;

	*cfa = machine->registers[arch->sp_column] + (uint64_t)rule->cfa_offset;
	if (!saved)
		return STEP_IMPOSSIBLE;
	if (!machine_load(machine, *cfa + (uint64_t)saved->operand, arch->word_size, &caller_sp))
		return STEP_BEYOND_DUMP;
	return caller_sp == *cfa - arch->cfa_above_sp ? STEP_DONE : STEP_IMPOSSIBLE;
}

static enum step_result find_cfa(const struct machine *machine, const struct rule *rule,
				 uint64_t *cfa)
{
	if (rule->expressions && rule->expressions[0].count)
		return expression_evaluate(&rule->expressions[0], machine, 0, false, cfa);
	if (machine->sp_lost && rule->cfa_column == machine->arch->sp_column)
		return cfa_by_frame_pointer(machine, rule, cfa);

	enum step_result result = machine_register(machine, rule->cfa_column, cfa);

	*cfa = machine_word(machine, *cfa + (uint64_t)rule->cfa_offset);
	return result == STEP_IMPOSSIBLE ? cfa_by_stack_pointer(machine, rule, cfa) : result;
}

static inline enum step_result recover(const struct machine *callee, const struct rule *rule,
				       const struct recovery *recovery, uint64_t cfa, uint64_t sp,
				       uint64_t *value)
{
	uint64_t address = cfa + (uint64_t)recovery->operand;

	if (recovery->how == SAVED_AT_OFFSET) {
		/* Compilers do not always tell that an epilogue has popped a register. */
		if (address < sp && !rule->guessed)
			return machine_register(callee, recovery->column, value);
		if (machine_load(callee, address, callee->arch->word_size, value))
			return STEP_DONE;
		return address < sp ? STEP_IMPOSSIBLE : STEP_BEYOND_DUMP;
	}
	if (recovery->how == COPIED_TO_COLUMN)
		return machine_register(callee, (uint64_t)recovery->operand, value);
	if (recovery->how == BY_EXPRESSION)
		return expression_evaluate(&rule->expressions[recovery->operand], callee, cfa, true,
					   value);
	*value = machine_word(callee, address);
	return STEP_DONE;
}

static inline void set_register(struct machine *machine, unsigned column, uint64_t value,
				enum step_result result)
{
	uint64_t bit = UINT64_C(1) << column;

	machine->registers[column] = value;
	if (result == STEP_DONE) {
		machine->known |= bit;
		return;
	}
	machine->known &= ~bit;
	machine->beyond_dump &= ~bit;
	if (result == STEP_BEYOND_DUMP)
		machine->beyond_dump |= bit;
}

enum step_result machine_step(struct machine *machine, const struct rule *rule, bool interrupted)
{
	const struct arch *arch = machine->arch;
	const struct machine *callee = machine;
	struct machine copy;
	uint64_t sp = machine->registers[arch->sp_column], cfa = 0, value = 0;
	enum step_result result = find_cfa(machine, rule, &cfa);

	if (result != STEP_DONE)
		return result;
	if (rule->reorders) {
		copy = *machine;
		callee = &copy;
	}
	/* The call that this frame made has overwritten the link register. */
	if (!interrupted || arch->link_column == NO_COLUMN)
		set_register(machine, rule->return_column, 0, STEP_IMPOSSIBLE);
	machine->registers[arch->sp_column] = cfa - arch->cfa_above_sp;
	for (unsigned i = 0; i < rule->count; i++) {
		result = recover(callee, rule, &rule->recoveries[i], cfa, sp, &value);
		set_register(machine, rule->recoveries[i].column, value, result);
	}
	machine->sp_lost = rule->loses_sp;
	result = machine_register(machine, rule->return_column, &value);
	set_register(machine, arch->pc_column, value, result);
	if (result == STEP_DONE)
		result = machine_register(machine, arch->sp_column, &value);
	/* Only a signal changes stacks, and only a leaf has no frame. */
	if (result == STEP_DONE && rule->kind != RULE_SIGNAL && value < sp + !interrupted)
		return STEP_IMPOSSIBLE;
	return result;
}
