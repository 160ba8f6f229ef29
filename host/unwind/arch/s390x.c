/* Unwinding s390x: its registers, signal frames, and code without tables. */
#include "host/unwind/instructions.h"
#include "host/unwind/lookahead.h"

enum {
	LINK = 14,
	SP = 15,
	ALWAYS = 15, /* a branch's condition mask */
};

static struct instruction branch(unsigned size, unsigned condition, int64_t halfwords)
{
	enum flow flow = condition == ALWAYS ? FLOW_JUMP : condition ? FLOW_BRANCH : FLOW_ON;

	return (struct instruction){flow, size, 2 * halfwords};
}

/* The six-byte instructions with a base register, whose last byte tells them apart. */
static void decode_long(struct path *path, uint32_t word, const uint8_t *code)
{
	unsigned first = bits(word, 20, 4), last = bits(word, 16, 4), base = bits(word, 12, 4);
	int64_t offset = signed_bits(code[4], 0, 8) * 4096 + bits(word, 0, 12);
	unsigned opcode = code[0] << 8 | code[5];

	if (opcode == 0xe371) /* lay */
		path_add(path, first, base, offset);
	for (unsigned slot = first; slot <= last; slot++, offset += 8) {
		if (opcode == 0xeb24) /* stmg */
			path_store(path, slot, base, offset);
		else if (opcode == 0xeb04) /* lmg */
			path_load(path, slot, base, offset);
	}
}

static struct instruction decode(struct path *path, const uint8_t *code)
{
	uint32_t word = load_u32(code, true);
	unsigned size = code[0] < 0x40 ? 2 : code[0] < 0xc0 ? 4 : 6;
	unsigned first = bits(word, 20, 4), second = bits(word, 16, 4);
	unsigned opcode = word >> 16 & 0xff0f;

	if (!code[0] || (code[0] == 0x07 && first == ALWAYS && second && second != LINK))
		return (struct instruction){FLOW_LOST, size, 0};
	if (code[0] == 0x07 && first && second == LINK)
		return (struct instruction){FLOW_RETURN, size, 0};
	if (first == LINK && (code[0] == 0x0d || opcode == 0xc005)) /* basr, brasl */
		return (struct instruction){FLOW_CALL, size, 0};
	if (opcode == 0xa704)
		return branch(size, first, signed_bits(word, 0, 16));
	if (opcode == 0xc004)
		return branch(size, first, (int32_t)load_u32(code + 2, true));
	if (code[0] == 0xec && code[5] >= 0x64 && code[5] <= 0x7f) /* compare and branch */
		return branch(size, 1, signed_bits(word, 0, 16));
	if (opcode == 0xa70b) /* aghi */
		path_add(path, first, first, signed_bits(word, 0, 16));
	else if (word >> 16 == 0xb904) /* lgr */
		path_add(path, bits(word, 4, 4), bits(word, 0, 4), 0);
	else if (code[0] == 0xb9 && bits(word, 4, 4) == SP) /* arithmetic on registers */
		path_forget(path, SP);
	else if (word >> 16 == 0xb3cd) /* lgdr */
		path_forget(path, bits(word, 4, 4));
	else if (size == 6)
		decode_long(path, word, code);
	return (struct instruction){FLOW_ON, size, 0};
}

/* No distribution builds with a back chain, so none is followed. */
static bool guess_rule(const struct code *code, struct rule *rule)
{
	return lookahead_rule(&arch_s390x, code, rule);
}

static bool follows_call(const uint8_t *end, bool mode_bit __attribute__((unused)))
{
	return load_u16(end - 6, true) == 0xc0e5 || load_u16(end - 4, true) == 0xa7e5 ||
	       load_u16(end - 2, true) >> 4 == 0x0de;
}

static const struct instruction_set instructions = {
	.decode = decode,
	.preserved = 0x3fc0, /* r6 to r13 */
	.frame_slots = {11},
};

#define NONE NO_SLOT
#define GENERAL 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, LINK, SP
/* f0 to f15. Leaf functions keep general registers in them. */
#define FLOATING 16, 20, 17, 21, 18, 22, 19, 23, 24, 28, 25, 29, 26, 30, 27, 31
/* The access registers and the floating-point control word. */
#define BETWEEN NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE

const struct arch arch_s390x = {
	.word_size = 8,
	.sp_slot = SP,
	.pc_slot = PC_SLOT,
	.link_slot = LINK,
	.frame_slot = NO_SLOT,
	.cfa_above_sp = 160,
	/* The kernel reports the floating-point registers as it last saved them. */
	.stale_slots = 0xffff0000,
	.perf_order = SLOTS(GENERAL, FLOATING, NONE, PC_SLOT),
	.signal_order = SLOTS(PC_SLOT, GENERAL, BETWEEN, FLOATING),
	.trampolines =
		(const struct trampoline[]){
			TRAMPOLINE("\x0a\x77", 0, 184),
			TRAMPOLINE("\x0a\xad", 0, 344),
			{0},
		},
	.instructions = &instructions,
	.guess_rule = guess_rule,
	.follows_call = follows_call,
};
