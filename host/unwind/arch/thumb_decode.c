#include "host/unwind/arch/thumb_decode.h"

#include "host/unwind/arch/arm_decode.h"

enum {
	NARROW = 2,
	/* The wide forms, without their lists of registers. */
	PUSH = 0x092d0000,
	POP = 0x08bd0000,
	MOVE_MANY = 0x08a00000,
};

/* The first 16 KiB of opcodes: shifts, and sums and moves with small numbers. */
static void decode_narrow_arithmetic(struct path *path, uint32_t half)
{
	unsigned low = bits(half, 0, 3), high = bits(half, 8, 3);
	int64_t number = bits(half, 0, 8);

	if (half >> 10 == 7) /* adds, subs: three bits */
		path_add(path, low, bits(half, 3, 3),
			 (bits(half, 9, 1) ? -1 : 1) * (int64_t)bits(half, 6, 3));
	else if (half >> 6 == 0) /* movs */
		path_add(path, low, bits(half, 3, 3), 0);
	else if (half >> 13 == 0)
		path_forget(path, low);
	else if (half >> 11 == 4)
		path_forget(path, high);
	else if (half >> 11 == 5)
		path_compare(path, (uint32_t)number);
	else
		path_add(path, high, high, bits(half, 11, 1) ? -number : number);
}

/* The few that reach all sixteen registers. */
static struct instruction decode_narrow_high(struct path *path, uint32_t half)
{
	unsigned to = bits(half, 7, 1) << 3 | bits(half, 0, 3), from = bits(half, 3, 4);
	unsigned operation = bits(half, 8, 2);
	enum flow flow = FLOW_ON;

	if (half == 0x4778) /* bx pc: on to ARM code */
		return (struct instruction){FLOW_JUMP, NARROW,
					    (int64_t)(arm_pc_value(path) - path->address)};
	if (operation == 3 && bits(half, 7, 1)) /* blx */
		flow = FLOW_CALL;
	else if (operation == 3 || (operation == 2 && to == PC)) /* bx, mov */
		flow = arm_jump_to_register(path, from);
	else if (operation == 2)
		path_add(path, to, from, 0);
	else if (operation == 0 && to == PC) /* add */
		flow = FLOW_LOST;
	else if (operation == 0)
		path_forget(path, to);
	return (struct instruction){flow, NARROW, 0};
}

static struct instruction decode_narrow_misc(struct path *path, uint32_t half)
{
	struct instruction next = {FLOW_ON, NARROW, 0};

	if (half >> 8 == 0xb0) /* add, sub: sp */
		path_add(path, SP, SP,
			 (bits(half, 7, 1) ? -WORD : WORD) * (int64_t)bits(half, 0, 7));
	else if (half >> 9 == 0x5a)
		arm_transfer_many(path, PUSH | bits(half, 0, 8) | bits(half, 8, 1) << LR);
	else if (half >> 9 == 0x5e)
		next.flow =
			arm_transfer_many(path, POP | bits(half, 0, 8) | bits(half, 8, 1) << PC);
	else if ((half & 0xf500) == 0xb100) /* cbz */
		next = (struct instruction){FLOW_BRANCH, NARROW,
					    (bits(half, 9, 1) << 5 | bits(half, 3, 5)) * 2 + WORD};
	else if (half >> 8 == 0xbf && bits(half, 0, 4)) /* it */
		path->conditional_count = (uint8_t)(4 - __builtin_ctz(half));
	else if (half >> 8 == 0xb2 || half >> 8 == 0xba) /* extend, reverse */
		path_forget(path, bits(half, 0, 3));
	return next;
}

static void decode_narrow_transfer(struct path *path, uint32_t half)
{
	bool loads = half >> 12 == 5 ? bits(half, 9, 3) >= 3 : bits(half, 11, 1);

	if (half >> 12 == 9 || half >> 12 == 4)
		arm_transfer(path, (struct transfer){.loads = loads,
						     .whole_words = true,
						     .before = true,
						     .base = half >> 12 == 9 ? SP : PC,
						     .first = bits(half, 8, 3),
						     .second = PC,
						     .offset = WORD * (int64_t)bits(half, 0, 8)});
	else if (loads)
		path_forget(path, bits(half, 0, 3));
}

static struct instruction decode_narrow(struct path *path, uint32_t half)
{
	if (!half || half >> 8 == 0xde) /* padding, udf */
		return (struct instruction){FLOW_TRAP, NARROW, 0};
	if (half >> 11 == 0x1c)
		return (struct instruction){FLOW_JUMP, NARROW, signed_bits(half, 0, 11) * 2 + WORD};
	if (half >> 12 == 0xd && half >> 8 != 0xdf)
		return (struct instruction){FLOW_BRANCH, NARROW,
					    signed_bits(half, 0, 8) * 2 + WORD};
	if (half >> 12 == 0xb)
		return decode_narrow_misc(path, half);
	if (half >> 10 == 0x11)
		return decode_narrow_high(path, half);
	if (half >> 14 == 0) {
		decode_narrow_arithmetic(path, half);
	} else if (half >> 10 == 0x10) {
		if (half >> 6 != 0x108 && half >> 7 != 0x85) /* tst; cmp, cmn */
			path_forget(path, bits(half, 0, 3));
	} else if (half >> 12 == 0xa) {
		arm_add(path, bits(half, 8, 3), bits(half, 11, 1) ? SP : PC,
			WORD * (int64_t)bits(half, 0, 8));
	} else if (half >> 12 == 0xc) {
		arm_transfer_many(path, MOVE_MANY | bits(half, 11, 1) << 20 |
						bits(half, 8, 3) << 16 | bits(half, 0, 8));
	} else if (half >> 12 != 0xd) {
		decode_narrow_transfer(path, half);
	}
	return (struct instruction){FLOW_ON, NARROW, 0};
}

static void decode_wide_immediate(struct path *path, uint32_t word)
{
	unsigned to = bits(word, 8, 4), from = bits(word, 16, 4);
	uint32_t field = bits(word, 26, 1) << 11 | bits(word, 12, 3) << 8 | bits(word, 0, 8);
	uint32_t rotated = field >> 10 ? rotate_right(0x80 | field % 128, field >> 7) : field;
	bool repeats = field >> 10 == 0 && field >> 8; /* a pattern of bytes: no size or bound */
	int64_t sign = bits(word, 23, 1) ? -1 : 1;

	if ((word & 0xfbf00f00) == 0xf1b00f00 && !repeats)
		path_compare(path, rotated);
	else if (((word & 0xfbe00000) == 0xf1000000 || (word & 0xfbe00000) == 0xf1a00000) &&
		 !repeats && to != PC) /* add.w, sub.w */
		path_add(path, to, from, sign * rotated);
	else if ((word & 0xfbf00000) == 0xf2000000 || (word & 0xfbf00000) == 0xf2a00000)
		arm_add(path, to, from, sign * field); /* addw, subw */
	else
		path_forget(path, to);
}

static void decode_wide_shifted(struct path *path, uint32_t word)
{
	/* clang adds four times the case to the address of a row of branches. */
	if ((word & 0xfff070f0) == 0xeb000080 && path_index_table(path, bits(word, 16, 4), 0))
		path->table = (struct jump_table){.base = path->table.base + 1, .scale = WORD};
	if ((word & 0xffef70f0) == 0xea4f0000) /* mov.w */
		path_add(path, bits(word, 8, 4), bits(word, 0, 4), 0);
	else
		path_forget(path, bits(word, 8, 4));
}

/* ldrd and strd, with the exclusive transfers and the table branches in their gaps. */
static enum flow decode_wide_pair(struct path *path, uint32_t word)
{
	int64_t offset = (bits(word, 23, 1) ? WORD : -WORD) * (int64_t)bits(word, 0, 8);

	if (bits(word, 24, 1) || bits(word, 21, 1))
		return arm_transfer(path, (struct transfer){.loads = bits(word, 20, 1),
							    .whole_words = bits(word, 12, 4) != PC,
							    .before = bits(word, 24, 1),
							    .writes_back = bits(word, 21, 1),
							    .base = bits(word, 16, 4),
							    .first = bits(word, 12, 4),
							    .second = bits(word, 8, 4),
							    .offset = offset});
	if ((word & 0xffffffe0) == 0xe8dff000) { /* tbb, tbh */
		path->table = (struct jump_table){path->address + WORD - 1, path->address + WORD,
						  (uint8_t)(1 + bits(word, 4, 1)), 2, false};
		return FLOW_INDIRECT;
	}
	if ((word & 0xfff0ffe0) == 0xe8d0f000)
		return FLOW_LOST;
	path_forget(path, bits(word, bits(word, 20, 1) ? 12 : bits(word, 23, 1) ? 0 : 8, 4));
	return FLOW_ON;
}

static enum flow decode_wide_transfer(struct path *path, uint32_t word)
{
	struct transfer transfer = {.loads = bits(word, 20, 1),
				    .whole_words = bits(word, 21, 2) == 2,
				    .before = true,
				    .base = bits(word, 16, 4),
				    .first = bits(word, 12, 4),
				    .second = PC};

	if (bits(word, 24, 1) && !transfer.loads) /* vectors */
		return FLOW_ON;
	if (bits(word, 23, 1) || transfer.base == PC) {
		transfer.offset = (bits(word, 23, 1) ? 1 : -1) * (int64_t)bits(word, 0, 12);
	} else if (bits(word, 11, 1)) {
		transfer.offset = (bits(word, 9, 1) ? 1 : -1) * (int64_t)bits(word, 0, 8);
		transfer.before = bits(word, 10, 1);
		transfer.writes_back = bits(word, 8, 1);
	} else if (transfer.loads && transfer.whole_words && bits(word, 4, 2) == 2) {
		return arm_load_indexed(path, transfer.first, transfer.base);
	} else if (transfer.loads && transfer.whole_words && transfer.first == PC) {
		return FLOW_INDIRECT;
	} else {
		transfer.whole_words = false; /* a register gives the offset */
	}
	return arm_transfer(path, transfer);
}

static bool is_wide_call(uint32_t word)
{
	return (word & 0xf800c000) == 0xf000c000;
}

static struct instruction decode_wide_branch(const struct path *path, uint32_t word)
{
	uint32_t sign = bits(word, 26, 1), j1 = bits(word, 13, 1), j2 = bits(word, 11, 1);
	uint32_t far = sign << 23 | (j1 == sign) << 22 | (j2 == sign) << 21 |
		       bits(word, 16, 10) << 11 | bits(word, 0, 11);
	uint32_t near =
		sign << 19 | j2 << 18 | j1 << 17 | bits(word, 16, 6) << 11 | bits(word, 0, 11);
	int64_t distance = signed_bits(far, 0, 24) * 2;

	if (bits(word, 12, 1))
		return (struct instruction){is_wide_call(word) ? FLOW_CALL : FLOW_JUMP, WORD,
					    distance + WORD};
	if (is_wide_call(word)) /* blx, to ARM code */
		return (struct instruction){
			FLOW_CALL, WORD, distance + (int64_t)(arm_pc_value(path) - path->address)};
	if (bits(word, 22, 4) < ALWAYS)
		return (struct instruction){FLOW_BRANCH, WORD, signed_bits(near, 0, 20) * 2 + WORD};
	return (struct instruction){word >> 20 == 0xf7f ? FLOW_TRAP : FLOW_ON, WORD, 0};
}

static enum flow decode_wide(struct path *path, uint32_t word)
{
	if (word >> 25 == 0x74)
		return bits(word, 22, 1) ? decode_wide_pair(path, word)
					 : arm_transfer_many(path, word);
	if (word >> 25 == 0x7c)
		return decode_wide_transfer(path, word);
	if (word >> 25 == 0x75) {
		decode_wide_shifted(path, word);
	} else if (word >> 27 == 0x1e) {
		decode_wide_immediate(path, word);
	} else if (word >> 25 == 0x7d) {
		path_forget(path, bits(word, 8, 4));
		if (bits(word, 23, 2) == 3) /* a long product */
			path_forget(path, bits(word, 12, 4));
	} else {
		arm_coprocessor(path, word);
	}
	return FLOW_ON;
}

static uint32_t load_wide(const uint8_t *code)
{
	return rotate_right(load_u32(code, LITTLE_ENDIAN_ORDER), 16);
}

struct instruction thumb_decode(struct path *path, const uint8_t *code)
{
	uint32_t word = load_wide(code);

	path->conditional_count -= path->conditional_count > 0;
	if (word >> 27 < 0x1d)
		return decode_narrow(path, word >> 16);
	/* Most likely the upper half of a negative literal, and the next function comes after it.
	 */
	if (word >> 20 == 0xfff && (word & 0xfe00) == 0xb400)
		return (struct instruction){FLOW_TRAP, NARROW, 0};
	if (word >> 20 == 0xfff && (word & 0xffff) == 0xe92d)
		return (struct instruction){FLOW_TRAP, NARROW, 0};
	if ((word & 0xf8008000) == 0xf0008000)
		return decode_wide_branch(path, word);
	return (struct instruction){decode_wide(path, word), WORD, 0};
}

bool thumb_follows_call(const uint8_t *end)
{
	return is_wide_call(load_wide(end - WORD)) ||
	       load_u16(end - NARROW, LITTLE_ENDIAN_ORDER) >> 7 == 0x8f;
}
