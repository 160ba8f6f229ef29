/* Unwinding 32-bit ARM: its registers, signal frames, and ARM and Thumb code without tables. */
#include "host/unwind/arch/arm_decode.h"
#include "host/unwind/arch/thumb_decode.h"
#include "host/unwind/exidx.h"
#include "host/unwind/lookahead.h"

enum {
	/* How many words on each side tell the mode: the near ones most, the others evenly. */
	NEAR_WORDS = 12,
	FAR_WORDS = 64,
	FAR_WEIGHT = 6,
	ARM_FP = 11,
	THUMB_FP = 7,
};

static struct instruction decode(struct path *path, const uint8_t *code)
{
	return path->address & 1 ? thumb_decode(path, code) : arm_decode(path, code);
}

static bool is_conditional(const struct path *path, const uint8_t *code)
{
	return path->address & 1 ? path->conditional_count > 0
				 : load_u32(code, LITTLE_ENDIAN_ORDER) >> 28 < ALWAYS;
}

/* Positive as far as a word looks like an ARM instruction, and negative for Thumb ones. */
static int arm_likeness(uint32_t word)
{
	unsigned top = word >> 24, near = bits(word, 12, 12);

	if (word == 0xe12fff1e || word >> 16 == 0xe1a0 || (word & 0x0ff00000) == 0x03500000)
		return 6; /* bx lr, mov, cmp */
	if (top >= 0xe0 && top <= 0xe5)
		return 4;
	if (top % 16 == 0xa && top < 0xf0 && (near == 0 || near == 0xfff))
		return 4; /* a short branch */
	if (bits(word, 11, 5) >= 0x1d && top >> 4 != ALWAYS)
		return -3; /* the start of a wide one */
	return top >> 4 == ALWAYS ? 1 : top >= 0xf2 && top <= 0xf5 ? 0 : -2;
}

static int likeness_from(const struct image *image, uint64_t address, int step)
{
	int sum = 0;

	for (int i = 0; i < FAR_WORDS; i++, address += (uint64_t)step) {
		int nearness = MAX(NEAR_WORDS - i, 0);
		struct bytes code = image_bytes_at(image, address);

		if (code.size >= WORD)
			sum += (nearness * nearness + FAR_WEIGHT) *
			       arm_likeness(load_u32(code.data, LITTLE_ENDIAN_ORDER));
	}
	return sum;
}

static bool follows_call(const uint8_t *end, bool thumb)
{
	const uint32_t mov_lr_pc = 0xe1a0e00f;

	if (thumb)
		return thumb_follows_call(end);
	return arm_is_call(load_u32(end - WORD, LITTLE_ENDIAN_ORDER)) ||
	       load_u32(end - WORD - WORD, LITTLE_ENDIAN_ORDER) == mov_lr_pc;
}

/* A sample does not say which mode it was in. */
static bool is_thumb(const struct code *code)
{
	struct bytes before = image_bytes_at(code->image, code->address - WORD - WORD);
	const uint8_t *here = before.size >= 2 * WORD ? before.data + WORD + WORD : NULL;

	if (code->address % WORD)
		return true;
	if (code->function && !code->function->label && !code->function->stub)
		return code->function->thumb;
	if (!code->interrupted && here && follows_call(here, true) != follows_call(here, false))
		return follows_call(here, true);
	return 2 * likeness_from(code->image, code->address, WORD) +
		       likeness_from(code->image, code->address - WORD, -WORD) <
	       0;
}

/* ARM and Thumb code keep different frame pointers in different places, so none is followed. */
static bool guess_rule(const struct code *code, struct rule *rule)
{
	if (!code->image)
		return false;
	/* The index is wrong in prologues and epilogues, where only an interrupt can stop. */
	if (code->interrupted && lookahead_rule(&arch_arm, code, rule))
		return true;
	return exidx_rule(code->image->files.binary, code->address - !code->interrupted, rule) ||
	       (!code->interrupted && lookahead_rule(&arch_arm, code, rule));
}

static const struct instruction_set instructions = {
	.decode = decode,
	.is_conditional = is_conditional,
	.guess_mode_bit = is_thumb,
	.preserved = 0x0ff0, /* r4 to r11 */
	.frame_slots = {ARM_FP, THUMB_FP},
	.direct_call_size = WORD,
	.is_thorough = true,
	/* mov r7, #1; svc 0: in ARM, Thumb and Thumb-2. */
	.thread_exits = (const struct bytes[]){CODE_BYTES("\x01\x70\xa0\xe3\x00\x00\x00\xef"),
					       CODE_BYTES("\x01\x27\x00\xdf"),
					       CODE_BYTES("\x4f\xf0\x01\x07\x00\xdf"),
					       {0}},
};

#define ALL_IN_ORDER SLOTS(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, IP, SP, LR, PC)

const struct arch arch_arm = {
	.word_size = WORD,
	.sp_slot = SP,
	.pc_slot = PC,
	.link_slot = LR,
	.frame_slot = NO_SLOT,
	.plt_header_size = 20,
	/* The barrier, compare-and-swap and thread pointer of processors before ARMv7. */
	.helpers_start = 0xffff0fa0,
	.helpers_size = 0x60,
	.perf_order = ALL_IN_ORDER,
	.signal_order = ALL_IN_ORDER,
	/* sigreturn and rt_sigreturn, each in ARM, Thumb and Thumb-2. */
	.trampolines =
		(const struct trampoline[]){
			TRAMPOLINE("\x77\x70\xa0\xe3\x00\x00\x00\xef", 4, 32),
			TRAMPOLINE("\x77\x27\x00\xdf", 2, 32),
			TRAMPOLINE("\x4f\xf0\x77\x07\x00\xdf", 4, 32),
			TRAMPOLINE("\xad\x70\xa0\xe3\x00\x00\x00\xef", 4, 160),
			TRAMPOLINE("\xad\x27\x00\xdf", 2, 160),
			TRAMPOLINE("\x4f\xf0\xad\x07\x00\xdf", 4, 160),
			{0},
		},
	.instructions = &instructions,
	.guess_rule = guess_rule,
	.follows_call = follows_call,
};
