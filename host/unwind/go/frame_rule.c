#include "host/unwind/go/frame_rule.h"

bool go_is_root(const struct go_function *function, bool interrupted)
{
	/* mcall hands its goroutine to the scheduler. A signal's handler does have a caller. */
	if (go_function_is(function, "runtime.mcall"))
		return !interrupted;
	/* The program's entry point only jumps on. */
	if (starts_with(function->name, "_rt0_"))
		return interrupted && !strstr(function->name, "_lib");
	return function->is_top && !go_function_is(function, "runtime.sigtramp");
}

bool go_is_injected(const struct go_function *function)
{
	return go_function_is(function, "runtime.asyncPreempt") ||
	       go_function_is(function, "runtime.sigpanic") ||
	       go_function_is(function, "runtime.sigpanic0");
}

static void pushed_return_rule(const struct arch *arch, int32_t size, struct rule *rule)
{
	int64_t word = arch->word_size;

	rule_start(rule, arch->sp_slot, size + word, arch->pc_slot);
	rule_saved_at(rule, arch->pc_slot, -word);
}

/* Go saves the link register at the bottom of the frame, which assembly may then extend. */
static void link_register_rule(const struct arch *arch, int32_t size, int32_t first_size,
			       struct rule *rule)
{
	rule_start(rule, arch->sp_slot, (int64_t)size + arch->cfa_above_sp,
		   (unsigned)arch->link_slot);
	if (size && size >= first_size)
		rule_saved_at(rule, (unsigned)arch->link_slot,
			      -((int64_t)first_size + arch->cfa_above_sp));
}

/* To fake the call, the runtime has pushed the link register and put the program counter there. */
static void injected_link_rule(const struct arch *arch, int32_t size, struct rule *rule)
{
	int64_t pushed = (arch == &arch_arm64 ? 2 : 1) * (int64_t)arch->word_size;
	int64_t above = size + pushed + arch->cfa_above_sp;

	rule_start(rule, arch->sp_slot, above, arch->pc_slot);
	rule_saved_at(rule, (unsigned)arch->link_slot, size - above);
	if (size) {
		rule_saved_at(rule, arch->pc_slot, -above);
		return;
	}
	rule->recoveries[rule->count++] =
		(struct recovery){(uint8_t)arch->pc_slot, COPIED_TO_SLOT, arch->link_slot};
	rule->reorders = true;
}

static void sized_frame_rule(const struct arch *arch, const struct go_table *table,
			     const struct go_function *function, int32_t size, struct rule *rule)
{
	uint64_t framed = go_frame_size(table, function, function->start).end;

	if (arch->link_slot == NO_SLOT)
		pushed_return_rule(arch, size, rule);
	else if (go_is_injected(function))
		injected_link_rule(arch, size, rule);
	else
		link_register_rule(arch, size, go_frame_size(table, function, framed).value, rule);
	rule->injected = go_is_injected(function);
}

bool go_frame_rule(const struct arch *arch, const struct code *code, struct rule *rule)
{
	const struct go_table *table = image_go_table(code->image);
	uint64_t inside = code->address - !code->interrupted;
	struct go_function function;

	if (!table || !go_function_at(table, inside, &function))
		return false;
	int32_t size = go_frame_size(table, &function, inside).value;
	/* It lays out a like frame on both stacks, the second as if the goroutine had called it. */
	bool is_callback = go_function_is(&function, "runtime.cgocallback");
	bool may_have_switched =
		function.writes_sp && !is_callback && code->address != function.start;
	/* C calls the first, which saves the link register as C would. A new thread inherits it. */
	bool lacks_link = go_function_is(&function, "crosscall2") ||
			  go_function_is(&function, "runtime.clone");

	*rule = (struct rule){.kind = RULE_NONE};
	if (go_is_root(&function, code->interrupted)) {
		rule->kind = RULE_OUTERMOST;
	} else if (size < 0 || (lacks_link && arch->link_slot != NO_SLOT)) {
		return true;
	} else if (go_function_is(&function, "runtime.clone")) {
		pushed_return_rule(arch, size, rule);
		rule->guessed = rule->else_outermost = true;
	} else if (!may_have_switched) {
		sized_frame_rule(arch, table, &function, size, rule);
		rule->injected |= is_callback;
	}
	return true;
}
