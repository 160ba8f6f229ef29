/* Unwinding x86_64 and i386: their registers, signal frames, and code without tables. */
#include "host/unwind/arch/x86_decode.h"
#include "host/unwind/lookahead.h"

enum {
	PUSH_FP = 0x55,
	POP_FP = 0x5d,
	RETURN = 0xc3,
	CALL = 0xe8,
	JUMP = 0xe9,
	INDIRECT = 0xff,
	PROLOGUE_SIZE = 96,
	ALIGNING_FUNCTION_SIZE = 32,
	DISPATCHER_SIZE = 128,
	FAR_BRANCH_SIZE = 5,
};

/* What differs between the word sizes. */
struct dialect {
	const struct arch *arch;
	const char *push_and_set_fp;		  /* push %bp; mov %sp,%bp */
	const char *short_reserve, *long_reserve; /* sub $N,%sp */
};

static bool contains(struct bytes code, const char *pattern)
{
	return code.size && memmem(code.data, code.size, pattern, strlen(pattern));
}

static bool by_frame_pointer(const struct arch *arch, struct rule *rule)
{
	rule_by_stack_pointer(arch, 1, rule);
	rule->cfa_slot = (uint8_t)arch->frame_slot;
	rule_saved_at(rule, (unsigned)arch->frame_slot, -2 * (int64_t)arch->word_size);
	return true;
}

/* Whether the function has a frame yet is told by the code from its start up to here. */
static bool guess_in_function(const struct dialect *x86, const struct code *code, struct rule *rule)
{
	struct bytes done = image_bytes_at(code->image, code->function->address);

	done.size = MIN(done.size, code->address - code->function->address);

	struct bytes prologue = {done.data, MIN(done.size, PROLOGUE_SIZE)};

	/* Compilers put other work between the two, and V8 puts much before them. */
	if (contains(prologue, x86->push_and_set_fp + 1) || contains(done, x86->push_and_set_fp))
		return by_frame_pointer(x86->arch, rule);

	size_t first = contains(prologue, "\xf3\x0f\x1e") ? 4 : 0; /* after endbr */
	size_t opcode = strlen(x86->short_reserve);

	/* Every library's _init and _fini only reserve a word, to align the stack for a call. */
	if (done.size > first + opcode && done.size < first + ALIGNING_FUNCTION_SIZE &&
	    memcmp(done.data + first, x86->short_reserve, opcode) == 0 &&
	    done.data[first + opcode] == x86->arch->word_size)
		return rule_by_stack_pointer(x86->arch, 1, rule);
	if (!code->interrupted || contains(done, x86->short_reserve) ||
	    contains(done, x86->long_reserve))
		return false;
	return rule_by_stack_pointer(x86->arch, done.size > first && done.data[first] == PUSH_FP,
				     rule);
}

static bool guess_rule(const struct dialect *x86, const struct code *code, struct rule *rule)
{
	struct bytes around =
		code->image ? image_bytes_at(code->image, code->address - 2) : (struct bytes){0};

	if (around.size > 2 && code->interrupted) {
		const uint8_t *next = around.data + 2;

		if (code->in_plt) /* a stub's last jump follows a push */
			return rule_by_stack_pointer(x86->arch, *next == JUMP, rule);
		if (*next == RETURN || (next[-1] == POP_FP && *next == JUMP))
			return rule_by_stack_pointer(x86->arch, 0, rule);
		/* glibc ends the table of clone before its system call. */
		if (!code->function && (*next == PUSH_FP || memcmp(next - 2, "\x0f\x05", 2) == 0))
			return rule_by_stack_pointer(x86->arch, 0, rule);
	}
	/* Nothing lies before _init, which starts its segment. */
	if (code->function && image_bytes_at(code->image, code->address).size)
		return guess_in_function(x86, code, rule);
	return by_frame_pointer(x86->arch, rule);
}

static bool guess_rule_64(const struct code *code, struct rule *rule)
{
	static const struct dialect x86 = {&arch_x86_64, "\x55\x48\x89\xe5", "\x48\x83\xec",
					   "\x48\x81\xec"};

	return (!code->in_plt && lookahead_rule(&arch_x86_64, code, rule)) ||
	       guess_rule(&x86, code, rule);
}

static bool guess_rule_32(const struct code *code, struct rule *rule)
{
	static const struct dialect x86 = {&arch_i386, "\x55\x89\xe5", "\x83\xec", "\x81\xec"};

	return guess_rule(&x86, code, rule);
}

static bool follows_call(const uint8_t *end, bool mode_bit __attribute__((unused)))
{
	for (int size = 2; size <= 7; size++)
		if (end[-size] == INDIRECT && (end[1 - size] & 0x38) == 0x10)
			return true;
	return end[-5] == CALL;
}

/* Of the call or jump whose 32-bit distance ends at `end`. */
static uint64_t far_target(const uint8_t *end, uint64_t end_address)
{
	return end_address + (uint64_t)(int32_t)load_u32(end - sizeof(int32_t), false);
}

/* The callee may only choose a version for this processor, and jump there. */
static bool calls_function(const struct image *image, uint64_t return_address, uint64_t function)
{
	struct bytes call = image_bytes_at(image, return_address - FAR_BRANCH_SIZE);

	if (call.size < FAR_BRANCH_SIZE || call.data[0] != CALL)
		return false;
	uint64_t callee = far_target(call.data + FAR_BRANCH_SIZE, return_address);
	struct bytes code = image_bytes_at(image, callee);

	for (size_t end = FAR_BRANCH_SIZE; end <= MIN(code.size, DISPATCHER_SIZE); end++) {
		uint8_t opcode = code.data[end - FAR_BRANCH_SIZE];
		bool is_conditional = (opcode & 0xf0) == 0x80;

		if ((opcode == JUMP || is_conditional) &&
		    far_target(code.data + end, callee + end) == function)
			return true;
	}
	return callee == function;
}

static const struct instruction_set instructions_64 = {
	.decode = x86_64_decode,
	.preserved = 0xf048, /* rbx, rbp, and r12 to r15 */
	.frame_slots = {6},
	.direct_call_size = 5,
	.is_thorough = true,
	/* musl's: mov %eax,%edi; xor %eax,%eax; mov $60,%al; syscall */
	.thread_exits = (const struct bytes[]){CODE_BYTES("\x89\xc7\x31\xc0\xb0\x3c\x0f\x05"), {0}},
};

#define NONE NO_SLOT

const struct arch arch_x86_64 = {
	.word_size = 8,
	.sp_slot = 7,
	.pc_slot = 16,
	.link_slot = NO_SLOT,
	.frame_slot = 6,
	.plt_header_size = 16,
	.perf_order = SLOTS(0, 3, 2, 1, 4, 5, 6, 7, 16, NONE, NONE, NONE, NONE, NONE, NONE, NONE, 8,
			    9, 10, 11, 12, 13, 14, 15),
	.signal_order = SLOTS(8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16),
	.trampolines =
		(const struct trampoline[]){
			TRAMPOLINE("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 7, 40),
			TRAMPOLINE("\xb8\x0f\x00\x00\x00\x0f\x05", 5, 40),
			{0},
		},
	.instructions = &instructions_64,
	.guess_rule = guess_rule_64,
	.follows_call = follows_call,
	.calls_function = calls_function,
};

const struct arch arch_i386 = {
	.word_size = 4,
	.sp_slot = 4,
	.pc_slot = 8,
	.link_slot = NO_SLOT,
	.frame_slot = 5,
	.plt_header_size = 16,
	.perf_order = SLOTS(0, 3, 1, 2, 6, 7, 5, 4, 8),
	.signal_order = SLOTS(7, 6, 5, 4, 3, 2, 1, 0, NONE, NONE, 8),
	.trampolines =
		(const struct trampoline[]){
			TRAMPOLINE("\xb8\x77\x00\x00\x00\xcd\x80", 5,
				   16), /* the next, after its pop */
			TRAMPOLINE("\x58\xb8\x77\x00\x00\x00\xcd\x80", 0, 20),
			TRAMPOLINE("\xb8\xad\x00\x00\x00\xcd\x80", 5, 176),
			{0},
		},
	.guess_rule = guess_rule_32,
	.follows_call = follows_call,
};
