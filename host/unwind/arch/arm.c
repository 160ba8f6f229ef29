/* Unwinding 32-bit ARM: its registers, signal frames, and ARM and Thumb code without tables. */
#include "host/unwind/exidx.h"
#include "host/unwind/lookahead.h"

enum {
	IP = 12,
	SP = 13,
	LR = 14,
	PC = 15,
	WORD = 4,
	ALWAYS = 14, /* the condition of most ARM instructions */
	WORDS_TO_TELL_MODE = 8,
};

static void push(struct path *path, uint32_t list)
{
	for (unsigned slot = PC; slot--;) {
		if (list >> slot & 1) {
			path_add(path, SP, SP, -WORD);
			path_store(path, slot, SP, 0);
		}
	}
}

static enum flow pop(struct path *path, uint32_t list)
{
	for (unsigned slot = 0; slot <= PC; slot++) {
		if (list >> slot & 1) {
			path_load(path, slot == PC ? LR : slot, SP, 0);
			path_add(path, SP, SP, WORD);
		}
	}
	return list >> PC & 1 ? FLOW_RETURN : FLOW_ON;
}

/* Both instruction sets encode these alike, but for the top four bits. */
static bool decode_shared(struct path *path, uint32_t word, enum flow *flow)
{
	if ((word & 0x0fff0000) == 0x092d0000)
		push(path, bits(word, 0, 16));
	else if ((word & 0x0fff0000) == 0x08bd0000)
		*flow = pop(path, bits(word, 0, 16));
	else if ((word & 0x0fbf0e00) == 0x0d2d0a00) /* vpush */
		path_add(path, SP, SP, -WORD * (int64_t)bits(word, 0, 8));
	else if ((word & 0x0fbf0e00) == 0x0cbd0a00) /* vpop */
		path_add(path, SP, SP, WORD * (int64_t)bits(word, 0, 8));
	else
		return false;
	return true;
}

static uint32_t rotate_right(uint32_t value, unsigned count)
{
	return value >> count | value << (-count & 31);
}

static enum flow decode_arm_data(struct path *path, uint32_t word)
{
	unsigned to = bits(word, 12, 4), from = bits(word, 16, 4);
	int64_t amount = rotate_right(bits(word, 0, 8), 2 * bits(word, 8, 4));
	bool computes = bits(word, 26, 2) == 0 && (word & 0x01900000) != 0x01000000;

	if ((word & 0x0fff0fff) == 0x052d0004) /* str Rt, [sp, #-4]! */
		push(path, 1U << to);
	else if ((word & 0x0fff0fff) == 0x049d0004) /* ldr Rt, [sp], #4 */
		return pop(path, 1U << to);
	else if (to == PC && (computes || bits(word, 26, 2) == 1) && word >> 28 <= ALWAYS)
		return FLOW_LOST;
	else if ((word & 0x0fe00000) == 0x02800000)
		path_add(path, to, from, amount);
	else if ((word & 0x0fe00000) == 0x02400000)
		path_add(path, to, from, -amount);
	else if ((word & 0x0fef0ff0) == 0x01a00000) /* mov */
		path_add(path, to, bits(word, 0, 4), 0);
	else if (to == SP && computes)
		path_forget(path, SP);
	return FLOW_ON;
}

static bool is_arm_call(uint32_t word)
{
	return bits(word, 24, 4) == 0xb || word >> 25 == 0x7d || (word & 0x0ffffff0) == 0x012fff30;
}

/* A conditional instruction counts as executed: that is one of the paths. */
static struct instruction decode_arm(struct path *path, const uint8_t *code)
{
	uint32_t word = load_u32(code, LITTLE_ENDIAN_ORDER);
	struct instruction next = {FLOW_ON, WORD, 0};

	if (is_arm_call(word)) {
		next.flow = FLOW_CALL;
	} else if (bits(word, 24, 4) == 0xa) {
		next.flow = word >> 28 == ALWAYS ? FLOW_JUMP : FLOW_BRANCH;
		next.distance = signed_bits(word, 0, 24) * WORD + 8;
	} else if ((word & 0x0ffffff0) == 0x012fff10) { /* bx */
		next.flow = word % 16 == LR || word % 16 == IP ? FLOW_RETURN : FLOW_LOST;
	} else if (!decode_shared(path, word, &next.flow)) {
		next.flow = decode_arm_data(path, word);
	}
	return next;
}

static void decode_narrow_data(struct path *path, uint32_t half)
{
	unsigned high_register = bits(half, 7, 1) << 3 | bits(half, 0, 3);

	if (half >> 8 == 0xb0) /* add, sub: sp */
		path_add(path, SP, SP,
			 (bits(half, 7, 1) ? -WORD : WORD) * (int64_t)bits(half, 0, 7));
	else if (half >> 11 == 0x15) /* add Rd, sp, #N */
		path_add(path, bits(half, 8, 3), SP, WORD * (int64_t)bits(half, 0, 8));
	else if (half >> 11 == 0x06) /* adds Rd, #N */
		path_add(path, bits(half, 8, 3), bits(half, 8, 3), bits(half, 0, 8));
	else if (half >> 8 == 0x46) /* mov */
		path_add(path, high_register, bits(half, 3, 4), 0);
	else if (half >> 8 == 0x44) /* add Rd, Rm */
		path_forget(path, high_register);
	else if (half >> 9 == 0x5a)
		push(path, bits(half, 0, 8) | bits(half, 8, 1) << LR);
}

static struct instruction decode_narrow(struct path *path, uint32_t half)
{
	struct instruction next = {FLOW_ON, 2, 0};

	if (half >> 9 == 0x5e) {
		next.flow = pop(path, bits(half, 0, 8) | bits(half, 8, 1) << PC);
	} else if (half >> 7 == 0x8f) { /* blx */
		next.flow = FLOW_CALL;
	} else if (half == 0x4770 || half == 0x4760) { /* bx lr, bx ip */
		next.flow = FLOW_RETURN;
	} else if (half >> 7 == 0x8e || half >> 8 == 0xde || (half & 0xfd87) == 0x4487) {
		next.flow = FLOW_LOST; /* bx, udf, mov or add to pc */
	} else if (half >> 11 == 0x1c) {
		next.flow = FLOW_JUMP;
		next.distance = signed_bits(half, 0, 11) * 2 + 4;
	} else if (half >> 12 == 0xd && half >> 8 != 0xdf) {
		next.flow = FLOW_BRANCH;
		next.distance = signed_bits(half, 0, 8) * 2 + 4;
	} else if ((half & 0xf500) == 0xb100) { /* cbz */
		next.flow = FLOW_BRANCH;
		next.distance = (bits(half, 9, 1) << 5 | bits(half, 3, 5)) * 2 + 4;
	} else {
		decode_narrow_data(path, half);
	}
	return next;
}

static enum flow decode_wide_data(struct path *path, uint32_t word)
{
	unsigned to = bits(word, 8, 4), from = bits(word, 16, 4);
	uint32_t field = bits(word, 26, 1) << 11 | bits(word, 12, 3) << 8 | bits(word, 0, 8);
	int64_t sign = bits(word, 23, 1) ? -1 : 1;
	bool computes = (word & 0xf8008000) == 0xf0000000 || word >> 25 == 0x75;

	if ((word & 0xffff0fff) == 0xf84d0d04) /* str Rt, [sp, #-4]! */
		push(path, 1U << bits(word, 12, 4));
	else if ((word & 0xffff0fff) == 0xf85d0b04) /* ldr Rt, [sp], #4 */
		return pop(path, 1U << bits(word, 12, 4));
	else if ((word & 0xfff0ffe0) == 0xe8d0f000 || (word & 0xff70f000) == 0xf850f000)
		return FLOW_LOST; /* tbb, ldr pc */
	else if ((word & 0xfbe08000) == 0xf1000000 || (word & 0xfbe08000) == 0xf1a00000)
		path_add(path, to, from, /* add.w, sub.w */
			 sign * (field >> 10 ? rotate_right(0x80 | field % 128, field >> 7)
					     : field));
	else if ((word & 0xfbf08000) == 0xf2000000 || (word & 0xfbf08000) == 0xf2a00000)
		path_add(path, to, from, sign * field); /* addw, subw */
	else if ((computes && to == SP) || (word & 0xfe6f0000) == 0xe86d0000)
		path_forget(path, SP); /* also ldrd and strd that move it */
	return FLOW_ON;
}

static bool is_wide_call(uint32_t word)
{
	return (word & 0xf800c000) == 0xf000c000;
}

static uint32_t load_wide(const uint8_t *code)
{
	return rotate_right(load_u32(code, LITTLE_ENDIAN_ORDER), 16);
}

static struct instruction decode_thumb(struct path *path, const uint8_t *code)
{
	uint32_t word = load_wide(code);
	uint32_t sign = bits(word, 26, 1), j1 = bits(word, 13, 1), j2 = bits(word, 11, 1);
	struct instruction next = {FLOW_ON, WORD, 0};

	if (word >> 27 < 0x1d)
		return decode_narrow(path, word >> 16);
	if (is_wide_call(word)) {
		next.flow = FLOW_CALL;
	} else if ((word & 0xf800d000) == 0xf0009000) {
		uint32_t top = sign << 2 | (j1 == sign) << 1 | (j2 == sign);

		next.flow = FLOW_JUMP;
		next.distance =
			signed_bits(top << 21 | bits(word, 16, 10) << 11 | bits(word, 0, 11), 0,
				    24) *
				2 +
			4;
	} else if ((word & 0xf800d000) == 0xf0008000 && bits(word, 22, 4) < ALWAYS) {
		uint32_t top = sign << 2 | j2 << 1 | j1;

		next.flow = FLOW_BRANCH;
		next.distance = signed_bits(top << 17 | bits(word, 16, 6) << 11 | bits(word, 0, 11),
					    0, 20) *
					2 +
				4;
	} else if (word >> 28 != ALWAYS || !decode_shared(path, word, &next.flow)) {
		next.flow = decode_wide_data(path, word);
	}
	return next;
}

/* A sample does not say which mode it was in. */
static bool is_thumb(const struct code *code)
{
	struct bytes ahead = image_bytes_at(code->image, code->address);
	size_t count = MIN(ahead.size / WORD, WORDS_TO_TELL_MODE), unconditional = 0;

	if (code->function)
		return code->function->thumb;
	for (size_t i = 0; i < count; i++)
		unconditional +=
			load_u32(ahead.data + i * WORD, LITTLE_ENDIAN_ORDER) >> 28 == ALWAYS;
	return code->address % WORD || 2 * unconditional < count;
}

/* ARM and Thumb code keep different frame pointers in different places, so none is followed. */
static bool guess_rule(const struct code *code, struct rule *rule)
{
	struct rule exact;

	if (!code->image)
		return false;

	bool listed =
		exidx_rule(code->image->files.binary, code->address - !code->interrupted, rule);

	/* Stripped code has a debug file, which is better than a guess; the vDSO has none. */
	bool last_resort =
		code->image->path[0] == '[' || (code->function && !code->function->exported);

	/* The index is wrong in prologues and epilogues, where only an interrupt can stop. */
	if ((listed ? code->interrupted : last_resort) &&
	    lookahead_rule(&arch_arm, is_thumb(code) ? decode_thumb : decode_arm, code, &exact)) {
		*rule = exact;
		return true;
	}
	return listed;
}

static bool follows_call(const uint8_t *end, bool thumb)
{
	const uint32_t mov_lr_pc = 0xe1a0e00f;

	if (thumb)
		return is_wide_call(load_wide(end - WORD)) ||
		       load_u16(end - 2, LITTLE_ENDIAN_ORDER) >> 7 == 0x8f;
	return is_arm_call(load_u32(end - WORD, LITTLE_ENDIAN_ORDER)) ||
	       load_u32(end - WORD - WORD, LITTLE_ENDIAN_ORDER) == mov_lr_pc;
}

#define ALL_IN_ORDER SLOTS(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, IP, SP, LR, PC)

const struct arch arch_arm = {
	.word_size = WORD,
	.sp_slot = SP,
	.pc_slot = PC,
	.link_slot = LR,
	.frame_slot = NO_SLOT,
	.plt_header_size = 20,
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
	.guess_rule = guess_rule,
	.follows_call = follows_call,
};
