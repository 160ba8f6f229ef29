/* Unwinding arm64: its registers, signal frames, and code without tables. */
#include "host/unwind/instructions.h"
#include "host/unwind/lookahead.h"

enum {
	FP = 29,
	LR = 30,
	SP = 31, /* in most instructions, this number is the zero register instead */
	SIZE = 4,
	PAGE = 4096,
};

static bool is_call(uint32_t word)
{
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

static void transfer(struct path *path, uint32_t word, unsigned slot, int64_t offset)
{
	if (slot == SP)
		return;
	if (bits(word, 22, 1))
		path_load(path, slot, SP, offset);
	else
		path_store(path, slot, SP, offset);
}

/* ldp and stp at the stack pointer. */
static void decode_pair(struct path *path, uint32_t word)
{
	bool vector = bits(word, 26, 1), after = bits(word, 23, 2) == 1;
	unsigned width = bits(word, 30, 2);
	int64_t offset = signed_bits(word, 15, 7) * (4 << (vector ? width : width / 2));

	if (!vector && width == 2) {
		transfer(path, word, bits(word, 0, 5), after ? 0 : offset);
		transfer(path, word, bits(word, 10, 5), (after ? 0 : offset) + 8);
	}
	if (bits(word, 23, 1))
		path_add(path, SP, SP, offset);
}

/* A switch loads a byte or a halfword from a table, and adds four times that to a label. */
static void note_table(struct path *path, uint32_t word)
{
	unsigned from = bits(word, 5, 5);

	if ((word & 0xbfe0cc00) == 0x38604800) { /* ldrb, ldrh: by a 32-bit index */
		path_index_table(path, from, 1 + bits(word, 30, 1));
	} else if ((word & 0xffe05c00) == 0x8b200800 && path->table.scale &&
		   path->registers[from].kind == VALUE_CONSTANT) { /* add: extended, times four */
		path->table.base = (uint32_t)path->registers[from].offset;
		path->table.scale = SIZE;
	} else if ((word & 0x7fc0001f) == 0x7100001f) { /* cmp */
		path_compare(path, bits(word, 10, 12));
	}
}

static void forget_results(struct path *path, uint32_t word)
{
	bool computes = bits(word, 26, 3) == 4 || bits(word, 25, 3) == 5;
	bool transfers = (word & 0x0e000000) == 0x08000000, is_pair = bits(word, 28, 2) == 2;
	bool loads = transfers && bits(word, 22, is_pair ? 1 : 2);
	bool compares = (word & 0x1fe00000) == 0x1a400000; /* ccmp, which has flags there */

	if ((computes || loads) && !compares && bits(word, 0, 5) != SP)
		path_forget(path, bits(word, 0, 5));
	if (loads && is_pair && bits(word, 10, 5) != SP)
		path_forget(path, bits(word, 10, 5));
}

static void decode_data(struct path *path, uint32_t word)
{
	unsigned to = bits(word, 0, 5), from = bits(word, 5, 5);

	if ((word & 0xbf800000) == 0x91000000) { /* add, sub: immediate */
		int64_t amount = (int64_t)bits(word, 10, 12) << 12 * bits(word, 22, 1);

		path_add(path, to, from, bits(word, 30, 1) ? -amount : amount);
	} else if ((word & 0xbfe0fc00) == 0x8b206000) { /* add, sub: register, with sp */
		path_add_register(path, to, from, bits(word, 30, 1) ? -1 : 1, bits(word, 16, 5));
	} else if (to == SP &&
		   ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000)) {
		path_forget(path, SP); /* add, sub: extended register; and */
	} else if (to != SP && (word & 0xffe00000) == 0xd2800000) { /* mov: immediate */
		path_set(path, to, bits(word, 5, 16));
	} else if (to != SP && (word & 0x1f000000) == 0x10000000) { /* adr, adrp */
		int64_t distance = signed_bits(word, 5, 19) * 4 + bits(word, 29, 2);
		int64_t unit = word >> 31 ? PAGE : 1;

		path_set(path, to, ((int64_t)(uint32_t)path->address / unit + distance) * unit);
	} else if (to != SP && (word & 0xffe0ffe0) == 0xaa0003e0 && bits(word, 16, 5) != SP) {
		path_add(path, to, bits(word, 16, 5), 0); /* mov: register */
	} else if (from == SP && (word & 0x3a000000) == 0x28000000) {
		decode_pair(path, word);
	} else if (from == SP && (word & 0x3b200400) == 0x38000400) { /* ldr, str: moving sp */
		int64_t offset = signed_bits(word, 12, 9);

		if (word >> 24 == 0xf8)
			transfer(path, word, to, bits(word, 11, 1) ? offset : 0);
		path_add(path, SP, SP, offset);
	} else if (from == SP && (word & 0xff800000) == 0xf9000000) { /* ldr, str */
		transfer(path, word, to, 8 * (int64_t)bits(word, 10, 12));
	} else {
		forget_results(path, word);
	}
}

static struct instruction decode(struct path *path, const uint8_t *code)
{
	uint32_t word = load_u32(code, LITTLE_ENDIAN_ORDER);

	if (is_call(word))
		return (struct instruction){
			FLOW_CALL, SIZE, bits(word, 30, 1) ? 0 : signed_bits(word, 0, 26) * SIZE};
	if ((word & 0xfc000000) == 0x14000000) /* b */
		return (struct instruction){FLOW_JUMP, SIZE, signed_bits(word, 0, 26) * SIZE};
	if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
		return (struct instruction){FLOW_BRANCH, SIZE, signed_bits(word, 5, 19) * SIZE};
	if ((word & 0x7e000000) == 0x36000000) /* tbz */
		return (struct instruction){FLOW_BRANCH, SIZE, signed_bits(word, 5, 14) * SIZE};
	/* ret, retaa and retab; br x16 and br x17, which are tail calls. */
	if (word == 0xd65f03c0 || (word | 0x400) == 0xd65f0fff ||
	    ((word | 0x20) == 0xd61f0220 && path->table.scale != SIZE))
		return (struct instruction){FLOW_RETURN, SIZE, 0};
	if ((word & 0xfe000000) == 0xd6000000) { /* br */
		if (path->table.scale != SIZE)
			path->table.scale = 0;
		return (struct instruction){FLOW_INDIRECT, SIZE, 0};
	}
	if ((word & 0xffe00000) == 0xd4200000 || !(word >> 16)) /* brk, udf */
		return (struct instruction){FLOW_TRAP, SIZE, 0};
	note_table(path, word);
	decode_data(path, word);
	return (struct instruction){FLOW_ON, SIZE, 0};
}

static bool guess_rule(const struct code *code, struct rule *rule)
{
	if (lookahead_rule(&arch_arm64, code, rule))
		return true;
	/* The frame record may lie anywhere in its frame. */
	rule_start(rule, FP, 16, LR);
	rule_saved_at(rule, FP, -16);
	rule_saved_at(rule, LR, -8);
	rule->loses_sp = true;
	return true;
}

static unsigned no_op_size(struct bytes code)
{
	uint32_t word = code.size >= SIZE ? load_u32(code.data, LITTLE_ENDIAN_ORDER) : 0;

	return word == 0xd503201f || word == 0xd503245f ? SIZE : 0; /* nop, bti c */
}

static bool follows_call(const uint8_t *end, bool mode_bit __attribute__((unused)))
{
	return is_call(load_u32(end - SIZE, LITTLE_ENDIAN_ORDER));
}

static const struct instruction_set instructions = {
	.decode = decode,
	.preserved = 0x3ff80000, /* x19 to x29 */
	.frame_slots = {FP},
	.direct_call_size = SIZE,
	.is_thorough = true,
	.starts_by_jump = true,
	/* mov x8, #93; svc 0 */
	.thread_exits = (const struct bytes[]){CODE_BYTES("\xa8\x0b\x80\xd2\x01\x00\x00\xd4"), {0}},
};

#define ALL_IN_ORDER                                                                               \
	SLOTS(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22,    \
	      23, 24, 25, 26, 27, 28, FP, LR, SP, PC_SLOT)

const struct arch arch_arm64 = {
	.word_size = 8,
	.sp_slot = SP,
	.pc_slot = PC_SLOT,
	.link_slot = LR,
	.frame_slot = FP,
	.plt_header_size = 32,
	.perf_order = ALL_IN_ORDER,
	.signal_order = ALL_IN_ORDER,
	.trampolines =
		(const struct trampoline[]){
			TRAMPOLINE("\x68\x11\x80\xd2\x01\x00\x00\xd4", 4, 312),
			{0},
		},
	.no_op_size = no_op_size,
	.instructions = &instructions,
	.guess_rule = guess_rule,
	.follows_call = follows_call,
};
