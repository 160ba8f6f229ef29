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

bool go_is_preemption(const struct go_function *function)
{
	return go_function_is(function, "runtime.gopreempt_m") ||
	       go_function_is(function, "runtime.goschedImpl") ||
	       go_function_is(function, "runtime.preemptPark");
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

int32_t go_first_frame_size(const struct go_table *table, const struct go_function *function)
{
	uint64_t framed = go_frame_size(table, function, function->start).end;

	return go_frame_size(table, function, framed).value;
}

void go_sized_rule(const struct arch *arch, const struct go_table *table,
		   const struct go_function *function, int32_t size, struct rule *rule)
{
	if (arch->link_slot == NO_SLOT)
		pushed_return_rule(arch, size, rule);
	else if (go_is_injected(function))
		injected_link_rule(arch, size, rule);
	else
		link_register_rule(arch, size, go_first_frame_size(table, function), rule);
	rule->injected = go_is_injected(function);
}

static void saved_in_turn(struct rule *rule, unsigned first, unsigned last, int64_t offset)
{
	for (unsigned slot = first; slot <= last; slot++, offset += (int64_t)sizeof(uint64_t))
		rule_saved_at(rule, slot, offset);
}

/* C calls back through crosscall2, which saves C's registers, as no table tells. */
static void crosscall_rule(const struct arch *arch, int32_t size, bool interrupted,
			   struct rule *rule)
{
	enum {
		X86_FULL_SIZE = 72,
		X86_SAVED_BX = 24, /* r12 to r15 follow */
		ARM64_SIZE = 192,
		ARM64_SAVED_X19 = 32,
		S390X_SIZE = 96,
		S390X_SAVED_R6 = 48, /* in the caller's frame */
	};

	if (arch->link_slot == NO_SLOT && (!size || arch != &arch_x86_64)) {
		pushed_return_rule(arch, size, rule);
	} else if (arch == &arch_x86_64 && size >= X86_FULL_SIZE) {
		pushed_return_rule(arch, size, rule);
		rule_saved_at(rule, (unsigned)arch->frame_slot, -16);
		saved_in_turn(rule, 3, 3, X86_SAVED_BX - rule->cfa_offset);
		saved_in_turn(rule, 12, 15, X86_SAVED_BX + 8 - rule->cfa_offset);
	} else if (arch == &arch_arm64 && size == ARM64_SIZE && !interrupted) {
		rule_start(rule, arch->sp_slot, size, (unsigned)arch->link_slot);
		saved_in_turn(rule, 19, 28, ARM64_SAVED_X19 - size);
		saved_in_turn(rule, 29, 30, -16);
	} else if (arch == &arch_s390x && !interrupted) {
		rule_start(rule, arch->sp_slot, S390X_SIZE + arch->cfa_above_sp,
			   (unsigned)arch->link_slot);
		saved_in_turn(rule, 6, 14, S390X_SAVED_R6 - (int64_t)arch->cfa_above_sp);
	}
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
	bool is_clone = go_function_is(&function, "runtime.clone");

	*rule = (struct rule){.kind = RULE_NONE};
	if (go_is_root(&function, code->interrupted)) {
		rule->kind = RULE_OUTERMOST;
	} else if (size < 0 || (is_clone && arch->link_slot != NO_SLOT)) {
		/* A new thread inherits the link register. */
		return true;
	} else if (is_clone) {
		pushed_return_rule(arch, size, rule);
		rule->guessed = rule->else_outermost = true;
	} else if (go_function_is(&function, "crosscall2")) {
		crosscall_rule(arch, size, code->interrupted, rule);
	} else if (!may_have_switched) {
		go_sized_rule(arch, table, &function, size, rule);
		rule->injected |= is_callback;
	}
	rule->may_switch = function.writes_sp && !is_clone && !function.is_top;
	return true;
}
