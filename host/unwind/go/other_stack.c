#include "host/unwind/go/other_stack.h"

#include "common/second_dump.h"
#include "host/unwind/go/calls.h"
#include "host/unwind/go/frame_rule.h"

enum {
	C_ALIGNMENT = 16,
	NOT_SAVED = 1,
};

/* An instruction that copies the stack pointer to a register which C code keeps. */
struct sp_copy {
	const char *code;
	size_t size;
	unsigned slot;
};

static const struct conventions {
	const struct arch *arch;
	struct sp_copy copies[2];
	/* When it stays on its stack, asmcgocall makes room, and saves the stack pointer there. */
	struct c_frame {
		unsigned room, saved_at;
	} c_frames[2];		  /* by Go's version */
	unsigned outer_system_sp; /* where cgocallback saves it in its frame */
	unsigned callers_link;	  /* the register in which a prologue passes it to morestack */
} all_conventions[] = {
	{&arch_x86_64,
	 {{"\x49\x89\xe4", 3, 12}, {"\x48\x89\xe3", 3, 3}},
	 {{64, 40}, {16, 0}},
	 0,
	 0},
	{&arch_arm64, {{"\xf4\x03\x00\x91", 4, 20}}, {{16, 8}}, 16, 3},
	{&arch_s390x, {{"\xb9\x04\x00\x7f", 4, 7}}, {{176, NOT_SAVED}}, 8, 5},
};

/* The frame at hand. */
struct switching {
	struct go_stacks *stacks;
	struct frame_state *state;
	const struct user_walk *walk;
	const struct conventions *conventions;
	struct go_program program;
	struct go_function function;
	uint64_t bias, inside; /* the second is the image's own address */
	uint64_t sp;
	int32_t size; /* without what assembly adds for C's sake */
	bool interrupted;
};

static uint64_t fact(const struct switching *at, enum go_fact which)
{
	return go_fact(at->state->second.facts, which, at->state->big_endian);
}

static bool is_on_goroutine(const struct switching *at, uint64_t sp)
{
	return sp >= fact(at, GO_GOROUTINE_LOW) && sp < fact(at, GO_GOROUTINE_HIGH);
}

static bool is_on_system_stack(const struct switching *at)
{
	return at->sp >= fact(at, GO_SYSTEM_LOW) && at->sp < fact(at, GO_SYSTEM_HIGH);
}

/* Some are entered by a jump: morestack from morestack_noctxt, and gogo from runtime.gogo. */
static bool follows_its_call(const struct switching *at, uint64_t return_address)
{
	struct go_function called;

	return go_called_before(&at->program, return_address - at->bias, &called) &&
	       strstr(called.name, at->function.name);
}

/* Takes the frame to lie at `sp`. */
static enum go_step leave_frame_at(const struct switching *at, uint64_t sp)
{
	const struct arch *arch = at->program.arch;
	struct frame_state caller = *at->state;
	struct rule rule;

	go_sized_rule(arch, at->program.table, &at->function, at->size, &rule);
	caller.registers[arch->sp_slot] = sp;
	caller.sp_lost = false;
	if (frame_step(&caller, &rule, at->interrupted) != STEP_DONE ||
	    !follows_its_call(at, caller.registers[arch->pc_slot]))
		return GO_STEP_UNKNOWN;
	*at->state = caller;
	return GO_STEP_TO_CALLER;
}

/* Goes on where the runtime would resume the goroutine. */
static enum go_step resume_goroutine(const struct switching *at)
{
	const struct arch *arch = at->program.arch;
	struct frame_state *state = at->state;

	if (!is_on_goroutine(at, fact(at, GO_SAVED_SP)) ||
	    !follows_its_call(at, fact(at, GO_SAVED_PC)))
		return GO_STEP_UNKNOWN;
	state->registers[arch->sp_slot] = fact(at, GO_SAVED_SP);
	state->registers[arch->pc_slot] = fact(at, GO_SAVED_PC);
	return GO_STEP_TO_CALLER;
}

static enum go_step enter_prologue(const struct switching *at, uint64_t link)
{
	int slot = at->program.arch->link_slot;

	if (slot == NO_SLOT)
		return GO_STEP_TO_CALLER;
	at->state->registers[slot] = link;
	at->state->known |= UINT64_C(1) << slot;
	return GO_STEP_TO_PROLOGUE;
}

static bool has_preempted(const struct switching *at)
{
	struct go_function called; /* by newstack, which morestack calls */

	if (at->walk->count < 3)
		return false;
	struct code_address code = at->walk->addresses[at->walk->count - 3];

	return go_function_at(at->program.table, code.address - at->bias - code.is_return,
			      &called) &&
	       go_is_preemption(&called);
}

/* It saves the goroutine's state before it calls anything or leaves its stack. */
static enum go_step leave_morestack(const struct switching *at)
{
	uint64_t link = at->state->registers[at->conventions->callers_link];

	if (at->interrupted && is_on_goroutine(at, at->sp))
		return leave_frame_at(at, at->sp) ? enter_prologue(at, link) : GO_STEP_UNKNOWN;
	if (has_preempted(at))
		return GO_STEP_AT_ROOT;
	return resume_goroutine(at) ? enter_prologue(at, fact(at, GO_SAVED_LINK)) : GO_STEP_UNKNOWN;
}

static enum go_step leave_mcall(const struct switching *at)
{
	if (!is_on_goroutine(at, at->sp))
		return GO_STEP_AT_ROOT;
	/* By its first call, which overwrites the link register, it has saved the state. */
	return leave_frame_at(at, at->sp) ?: resume_goroutine(at);
}

static uint64_t system_sp(const struct switching *at)
{
	return at->stacks->system_sp ?: fact(at, GO_SYSTEM_SP);
}

/* Of a function that has left its frame on the goroutine's stack. */
static enum go_step return_to_goroutine(const struct switching *at)
{
	uint64_t sp = at->stacks->goroutine_sp ?: fact(at, GO_SAVED_SP);

	return is_on_goroutine(at, sp) ? leave_frame_at(at, sp) : GO_STEP_UNKNOWN;
}

/* It has a like frame on both stacks, and C's call is in the one on the system stack. */
static enum go_step leave_callback(const struct switching *at)
{
	const struct arch *arch = at->program.arch;
	uint64_t sp = system_sp(at), outer;

	if (!is_on_goroutine(at, at->sp))
		return leave_frame_at(at, at->sp);
	if (!frame_load(at->state, sp + at->conventions->outer_system_sp, arch->word_size,
			&outer) ||
	    !leave_frame_at(at, sp))
		return GO_STEP_UNKNOWN;
	at->stacks->system_sp = outer;
	at->stacks->goroutine_sp =
		at->sp + (uint64_t)at->size + (arch->link_slot == NO_SLOT ? arch->word_size : 0);
	return GO_STEP_TO_CALLER;
}

/* Calls of the vDSO and of the C library keep the stack pointer in a register. */
static enum go_step leave_by_register(const struct switching *at)
{
	const struct sp_copy *copies = at->conventions->copies;
	struct bytes code = image_bytes_at(at->program.image, at->function.start);
	size_t done = MIN(code.size, at->inside - at->function.start);

	for (size_t i = 0; done && i < ARRAY_SIZE(at->conventions->copies) && copies[i].size; i++) {
		const uint8_t *found = memmem(code.data, done, copies[i].code, copies[i].size);
		uint64_t sp;

		/* An epilogue has no more use for it. */
		if (!found || go_frame_size(at->program.table, &at->function,
					    at->function.start + (uint64_t)(found - code.data))
					      .value != at->size)
			continue;
		return frame_register(at->state, copies[i].slot, &sp) == STEP_DONE
			       ? leave_frame_at(at, sp)
			       : GO_STEP_UNKNOWN;
	}
	return leave_frame_at(at, at->sp);
}

/* 0 unless asmcgocall was called on the stack that it is on. */
static uint64_t sp_before_c_frame(const struct switching *at)
{
	const struct c_frame *frames = at->conventions->c_frames;
	uint64_t sp;

	for (size_t i = 0; i < ARRAY_SIZE(at->conventions->c_frames) && frames[i].room; i++) {
		if (frames[i].saved_at == NOT_SAVED)
			return at->sp + frames[i].room;
		if (frame_load(at->state, at->sp + frames[i].saved_at, sizeof(sp), &sp) &&
		    (sp - frames[i].room) / C_ALIGNMENT * C_ALIGNMENT == at->sp)
			return sp;
	}
	return 0;
}

static enum go_step leave_call_of_c(const struct switching *at)
{
	if (is_on_goroutine(at, at->sp))
		return leave_frame_at(at, at->sp);
	uint64_t sp = at->interrupted ? 0 : sp_before_c_frame(at);

	if (sp && leave_frame_at(at, sp))
		return GO_STEP_TO_CALLER;
	return is_on_system_stack(at) || at->stacks->system_sp ? return_to_goroutine(at)
							       : GO_STEP_UNKNOWN;
}

static enum go_step leave(const struct switching *at)
{
	const struct go_function *function = &at->function;

	if (starts_with(function->name, "runtime.morestack"))
		return leave_morestack(at);
	if (go_function_is(function, "runtime.mcall"))
		return leave_mcall(at);
	if (go_function_is(function, "runtime.cgocallback"))
		return leave_callback(at);
	/* Once it is on the next goroutine's stack, it has no caller to return to. */
	if (go_function_is(function, "gogo") && !is_on_system_stack(at))
		return GO_STEP_UNKNOWN;
	if (go_function_is(function, "runtime.systemstack"))
		return at->sp == system_sp(at) ? return_to_goroutine(at)
					       : leave_frame_at(at, at->sp);
	if (go_function_is(function, "runtime.asmcgocall"))
		return leave_call_of_c(at);
	return leave_by_register(at);
}

enum go_step go_step_across(struct go_stacks *stacks, struct frame_state *state,
			    struct user_walk *walk, uint64_t bias)
{
	struct code_address last = walk->addresses[walk->count - 1];
	struct switching at = {.stacks = stacks,
			       .state = state,
			       .walk = walk,
			       .program = {state->arch, walk->image, image_go_table(walk->image)},
			       .bias = bias,
			       .inside = last.address - last.is_return - bias,
			       .sp = state->registers[state->arch->sp_slot],
			       .interrupted = !last.is_return};

	for (size_t i = 0; i < ARRAY_SIZE(all_conventions); i++)
		if (all_conventions[i].arch == state->arch)
			at.conventions = &all_conventions[i];
	if (!at.conventions || !fact(&at, GO_SYSTEM_HIGH) || state->sp_lost ||
	    !go_function_at(at.program.table, at.inside, &at.function))
		return GO_STEP_UNKNOWN;
	at.size = go_frame_size(at.program.table, &at.function, at.inside).value;
	if (at.size > 0 && state->arch->link_slot != NO_SLOT)
		at.size = MIN(at.size, go_first_frame_size(at.program.table, &at.function));
	enum go_step step = leave(&at);

	walk->has_switched |= step != GO_STEP_UNKNOWN;
	return step;
}
