/* Unwinding 64-bit RISC-V: its registers, signal frames, and code without tables. */
#include "host/unwind/instructions.h"
#include "host/unwind/lookahead.h"

enum {
	ZERO = 0,
	RA = 1,
	SP = 2,
	T1 = 6,
	FP = 8,
};

static bool is_wide_call(uint32_t word)
{
	return (word & 0xff7) == 0x0e7; /* jal or jalr, linking through ra */
}

static bool is_compressed_call(uint32_t half)
{
	return (half & 0xf07f) == 0x9002 && bits(half, 7, 5) != ZERO;
}

/* Immediates are scattered: `places` gives the place of each bit from `highest` down, or -1. */
static int64_t gather(uint32_t word, unsigned highest, const int8_t *places, size_t count)
{
	uint32_t value = 0;

	for (unsigned i = 0; i < count; i++)
		if (places[i] >= 0)
			value |= bits(word, highest - i, 1) << places[i];
	return signed_bits(value, 0, (unsigned)places[0] + 1);
}
#define GATHER(word, highest, ...)                                                                 \
	gather(word, highest, (const int8_t[]){__VA_ARGS__}, sizeof((const int8_t[]){__VA_ARGS__}))

static struct instruction decode_compressed(struct path *path, uint32_t half)
{
	unsigned kind = half & 0xe003, first = bits(half, 7, 5), second = bits(half, 2, 5);

	if (kind == 0xa001)
		return (struct instruction){FLOW_JUMP, 2,
					    GATHER(half, 12, 11, 4, 9, 8, 10, 6, 7, 3, 2, 1, 5)};
	if (kind == 0xc001 || kind == 0xe001)
		return (struct instruction){FLOW_BRANCH, 2,
					    GATHER(half, 12, 8, 4, 3, -1, -1, -1, 7, 6, 2, 1, 5)};
	if (is_compressed_call(half))
		return (struct instruction){FLOW_CALL, 2, 0};
	if (!half || (kind == 0x8002 && !second)) /* illegal, ebreak, jr */
		return (struct instruction){half == 0x8082 ? FLOW_RETURN : FLOW_LOST, 2, 0};
	if (kind == 0x0001) /* addi */
		path_add(path, first, first,
			 GATHER(half, 12, 5, -1, -1, -1, -1, -1, 4, 3, 2, 1, 0));
	else if (kind == 0x6001 && first == SP)
		path_add(path, SP, SP, GATHER(half, 12, 9, -1, -1, -1, -1, -1, 4, 6, 8, 7, 5));
	else if (kind == 0x0000) /* addi from sp */
		path_add(path, FP + bits(half, 2, 3), SP,
			 GATHER(half, 13, 10, 5, 4, 9, 8, 7, 6, 2, 3));
	else if (kind == 0x6002)
		path_load(path, first, SP,
			  bits(half, 12, 1) << 5 | bits(half, 5, 2) << 3 | bits(half, 2, 3) << 6);
	else if (kind == 0xe002)
		path_store(path, second, SP, bits(half, 10, 3) << 3 | bits(half, 7, 3) << 6);
	else if (kind == 0x8002 && !bits(half, 12, 1)) /* mv */
		path_add(path, first, second, 0);
	else if (kind == 0x8002) /* add */
		path_forget(path, first);
	return (struct instruction){FLOW_ON, 2, 0};
}

static struct instruction decode(struct path *path, const uint8_t *code)
{
	uint32_t word = load_u32(code, LITTLE_ENDIAN_ORDER);
	unsigned opcode = bits(word, 0, 7), to = bits(word, 7, 5), from = bits(word, 15, 5);
	unsigned operation = word & 0x707f;

	if (bits(word, 0, 2) != 3)
		return decode_compressed(path, bits(word, 0, 16));
	if (is_wide_call(word))
		return (struct instruction){FLOW_CALL, 4, 0};
	if (opcode == 0x6f && to == ZERO)
		return (struct instruction){FLOW_JUMP, 4,
					    GATHER(word, 31, 20, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 11,
						   19, 18, 17, 16, 15, 14, 13, 12)};
	if (opcode == 0x63)
		return (struct instruction){
			FLOW_BRANCH, 4,
			GATHER(word, 31, 12, 10, 9, 8, 7, 6, 5) +
				(bits(word, 8, 4) << 1 | bits(word, 7, 1) << 11)};
	if (opcode == 0x67 || opcode == 0x6f) /* a tail call goes through t1 */
		return (struct instruction){
			opcode == 0x67 && to == ZERO && (from == RA || from == T1) ? FLOW_RETURN
										   : FLOW_LOST,
			4, 0};
	if (operation == 0x0013)
		path_add(path, to, from, signed_bits(word, 20, 12));
	else if (operation == 0x3003 && from == SP)
		path_load(path, to, SP, signed_bits(word, 20, 12));
	else if (operation == 0x3023 && from == SP)
		path_store(path, bits(word, 20, 5), SP, signed_bits(word, 25, 7) * 32 + to);
	else if (to == SP && (opcode == 0x33 || opcode == 0x13))
		path_forget(path, SP);
	return (struct instruction){FLOW_ON, 4, 0};
}

static bool guess_rule(const struct code *code, struct rule *rule)
{
	if (lookahead_rule(&arch_riscv64, code, rule))
		return true;
	rule_start(rule, FP, 0, RA);
	rule_saved_at(rule, FP, -16);
	rule_saved_at(rule, RA, -8);
	return true;
}

static bool follows_call(const uint8_t *end, bool mode_bit __attribute__((unused)))
{
	return is_wide_call(load_u32(end - 4, LITTLE_ENDIAN_ORDER)) ||
	       is_compressed_call(load_u16(end - 2, LITTLE_ENDIAN_ORDER));
}

static const struct instruction_set instructions = {
	.decode = decode,
	.preserved = 0x0ffc0300, /* s0 to s11 */
	.frame_slots = {FP},
};

/* The program counter takes the place of the zero register. */
#define ALL_IN_ORDER                                                                               \
	SLOTS(PC_SLOT, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,  \
	      22, 23, 24, 25, 26, 27, 28, 29, 30, 31)

const struct arch arch_riscv64 = {
	.word_size = 8,
	.sp_slot = SP,
	.pc_slot = PC_SLOT,
	.link_slot = RA,
	.frame_slot = FP,
	.plt_header_size = 32,
	.perf_order = ALL_IN_ORDER,
	.signal_order = ALL_IN_ORDER,
	.trampolines =
		(const struct trampoline[]){
			TRAMPOLINE("\x93\x08\xb0\x08\x73\x00\x00\x00", 4, 304),
			{0},
		},
	.instructions = &instructions,
	.guess_rule = guess_rule,
	.follows_call = follows_call,
};
