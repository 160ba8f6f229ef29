#include "host/unwind/arch/arm_decode.h"

enum operation {
	SUB = 2,
	ADD = 4,
	TST = 8,
	CMP = 10,
	CMN = 11,
	MOV = 13,
};

uint64_t arm_pc_value(const struct path *path)
{
	return (path->address + (path->address & 1 ? WORD : 2 * WORD)) & ~UINT64_C(3);
}

static void transfer_one(struct path *path, const struct transfer *how, unsigned slot,
			 int64_t offset)
{
	bool in_frame = how->base == SP && how->whole_words;

	if (how->loads && in_frame)
		path_load(path, slot == PC ? LR : slot, SP, offset);
	else if (how->loads)
		path_forget(path, slot);
	else if (in_frame)
		path_store(path, slot, SP, offset);
}

enum flow arm_transfer(struct path *path, struct transfer transfer)
{
	int64_t offset = transfer.before ? transfer.offset : 0;

	if (transfer.base == PC)
		path->literal = (struct literal){arm_pc_value(path) + (uint64_t)offset,
						 transfer.second == PC ? WORD : 2 * WORD};
	if (transfer.first == PC && !transfer.whole_words) /* a preload */
		return FLOW_ON;
	transfer_one(path, &transfer, transfer.first, offset);
	if (transfer.second != PC)
		transfer_one(path, &transfer, transfer.second, offset + WORD);
	if (transfer.writes_back)
		path_add(path, transfer.base, transfer.base, transfer.offset);
	if (!transfer.loads || transfer.first != PC)
		return FLOW_ON;
	/* The PLT jumps through ip, and the linker's long branches through a literal. */
	return transfer.base >= IP && transfer.base != LR ? FLOW_RETURN : FLOW_INDIRECT;
}

enum flow arm_load_indexed(struct path *path, unsigned to, unsigned base)
{
	if (base == PC)
		path_set(path, PC, (int64_t)arm_pc_value(path));
	if (path_index_table(path, base, WORD) && to == PC)
		path->table.base = 0;
	path_forget(path, PC);
	path_forget(path, to);
	return to == PC ? FLOW_INDIRECT : FLOW_ON;
}

enum flow arm_transfer_many(struct path *path, uint32_t word)
{
	struct transfer how = {
		.loads = bits(word, 20, 1), .whole_words = true, .base = bits(word, 16, 4)};
	bool upwards = bits(word, 23, 1), loads_sp = how.loads && bits(word, SP, 1);
	int64_t size = WORD * (int64_t)__builtin_popcount(bits(word, 0, 16));
	int64_t offset = (upwards ? 0 : -size) + (bits(word, 24, 1) == upwards ? WORD : 0);
	int64_t sp_offset = 0;

	for (unsigned slot = 0; slot <= PC; slot++) {
		if (!bits(word, slot, 1))
			continue;
		if (slot == SP && loads_sp)
			sp_offset = offset; /* last, as the others are found by it */
		else
			transfer_one(path, &how, slot, offset);
		offset += WORD;
	}
	if (loads_sp)
		transfer_one(path, &how, SP, sp_offset);
	if (bits(word, 21, 1))
		path_add(path, how.base, how.base, upwards ? size : -size);
	if (!how.loads || !bits(word, PC, 1))
		return FLOW_ON;
	return how.base == SP ? FLOW_RETURN : FLOW_LOST;
}

void arm_coprocessor(struct path *path, uint32_t word)
{
	unsigned base = bits(word, 16, 4);
	int64_t offset = (bits(word, 23, 1) ? WORD : -WORD) * (int64_t)bits(word, 0, 8);

	if (bits(word, 25, 1)) {
		if ((word & 0x01100010) == 0x00100010) /* mrc, vmov */
			path_forget(path, bits(word, 12, 4));
	} else if (bits(word, 20, 5) == 5) { /* mrrc, vmov to two registers */
		path_forget(path, bits(word, 12, 4));
		path_forget(path, base);
	} else if (bits(word, 21, 1)) { /* vpush, vpop and others that move their base */
		path_add(path, base, base, offset);
	} else if (base == PC) {
		path->literal = (struct literal){arm_pc_value(path) + (uint64_t)offset,
						 WORD << bits(word, 8, 1)};
	}
}

void arm_add(struct path *path, unsigned to, unsigned from, int64_t amount)
{
	if (from == PC)
		path_set(path, to, (int64_t)(arm_pc_value(path) + (uint64_t)amount));
	else
		path_add(path, to, from, amount);
}

enum flow arm_jump_to_register(struct path *path, unsigned slot)
{
	if (path_holds(path, slot, LR))
		path_add(path, LR, slot, 0);
	else if (path->table.scale || slot != LR)
		return FLOW_INDIRECT;
	return FLOW_RETURN;
}

static enum flow decode_jump_by_data(struct path *path, uint32_t word)
{
	if ((word & 0x0fff0ff0) == 0x01a00000) /* mov */
		return arm_jump_to_register(path, bits(word, 0, 4));
	if ((word & 0x0fff0ff0) == 0x008f0100) /* add pc, pc, Rm, lsl #2, and then branches */
		path->table = (struct jump_table){.base = arm_pc_value(path), .scale = WORD};
	return FLOW_INDIRECT;
}

static enum flow decode_data(struct path *path, uint32_t word)
{
	unsigned to = bits(word, 12, 4), from = bits(word, 16, 4), operation = bits(word, 21, 4);
	uint32_t number = rotate_right(bits(word, 0, 8), 2 * bits(word, 8, 4));
	bool immediate = bits(word, 25, 1), plain_register = !immediate && !bits(word, 4, 8);
	int sign = operation == ADD ? 1 : operation == SUB ? -1 : 0;

	if (operation >= TST && operation <= CMN) {
		if (immediate && operation == CMP && bits(word, 20, 1))
			path_compare(path, number);
		else if (!bits(word, 20, 1)) /* movw, movt, clz and others fill these gaps */
			path_forget(path, bits(word, 7, 1) && !immediate ? from : to);
	} else if (to == PC) {
		return decode_jump_by_data(path, word);
	} else if (sign && immediate) {
		arm_add(path, to, from, sign * (int64_t)number);
	} else if (operation == MOV && plain_register) {
		arm_add(path, to, bits(word, 0, 4), 0);
	} else {
		path_forget(path, to);
	}
	return FLOW_ON;
}

/* Multiplications, and transfers of halfwords and pairs. */
static void decode_extra(struct path *path, uint32_t word)
{
	unsigned first = bits(word, 12, 4), base = bits(word, 16, 4), kind = bits(word, 5, 2);
	bool pair = !bits(word, 20, 1) && kind >= 2, before = bits(word, 24, 1);
	bool writes_back = !before || bits(word, 21, 1), immediate = bits(word, 22, 1);
	int64_t offset = immediate ? bits(word, 8, 4) << 4 | bits(word, 0, 4) : 0;

	if (!kind) {
		if (bits(word, 23, 2)) /* long results, swp, ldrex, strex */
			path_forget(path, first);
		if (!before)
			path_forget(path, base);
		return;
	}
	arm_transfer(path, (struct transfer){.loads = pair ? kind == 2 : bits(word, 20, 1),
					     .whole_words = pair && immediate && first < LR,
					     .before = before,
					     .writes_back = writes_back,
					     .base = base,
					     .first = first,
					     .second = pair && first < LR ? first + 1 : PC,
					     .offset = bits(word, 23, 1) ? offset : -offset});
	if (writes_back && !immediate)
		path_forget(path, base);
}

static enum flow decode_transfer(struct path *path, uint32_t word)
{
	unsigned first = bits(word, 12, 4), base = bits(word, 16, 4);
	bool before = bits(word, 24, 1), writes_back = !before || bits(word, 21, 1);
	int64_t offset = bits(word, 0, 12);

	if (!bits(word, 25, 1))
		return arm_transfer(
			path, (struct transfer){.loads = bits(word, 20, 1),
						.whole_words = !bits(word, 22, 1),
						.before = before,
						.writes_back = writes_back,
						.base = base,
						.first = first,
						.second = PC,
						.offset = bits(word, 23, 1) ? offset : -offset});
	if ((word & 0x0ff000f0) == 0x07f000f0) /* udf */
		return FLOW_TRAP;
	if (bits(word, 4, 1)) { /* media instructions; those that multiply or divide differ */
		path_forget(path, bits(word, 23, 2) == 2 ? base : first);
		return FLOW_ON;
	}
	if ((word & 0x0ff00ff0) == 0x07900100)
		return arm_load_indexed(path, first, base);
	if (writes_back)
		path_forget(path, base);
	if (bits(word, 20, 1))
		path_forget(path, first);
	return bits(word, 20, 1) && first == PC ? FLOW_INDIRECT : FLOW_ON;
}

bool arm_is_call(uint32_t word)
{
	return bits(word, 24, 4) == 0xb || word >> 25 == 0x7d || (word & 0x0ffffff0) == 0x012fff30;
}

static enum flow decode_conditional(struct path *path, uint32_t word)
{
	if ((word & 0x0ffffff0) == 0x012fff10) /* bx */
		return arm_jump_to_register(path, bits(word, 0, 4));
	if (bits(word, 26, 2) == 1)
		return decode_transfer(path, word);
	if (bits(word, 25, 3) == 4)
		return arm_transfer_many(path, word);
	if (bits(word, 26, 2) == 3)
		arm_coprocessor(path, word);
	else if ((word & 0x0e000090) == 0x00000090)
		decode_extra(path, word);
	else
		return word ? decode_data(path, word) : FLOW_TRAP;
	return FLOW_ON;
}

struct instruction arm_decode(struct path *path, const uint8_t *code)
{
	uint32_t word = load_u32(code, LITTLE_ENDIAN_ORDER);
	int64_t distance = signed_bits(word, 0, 24) * WORD + 2 * WORD;

	if (word >> 25 == 0x7d) /* blx, to Thumb code */
		return (struct instruction){FLOW_CALL, WORD, distance + 2 * bits(word, 24, 1) + 1};
	if (word >> 28 > ALWAYS) /* vectors, barriers and preloads */
		return (struct instruction){FLOW_ON, WORD, 0};
	if (arm_is_call(word))
		return (struct instruction){FLOW_CALL, WORD, bits(word, 27, 1) ? distance : 0};
	if ((word & 0x0fffffff) == 0x01a0e00f) /* mov lr, pc: the jump after it is a call */
		return (struct instruction){FLOW_CALL, 2 * WORD, 0};
	if (bits(word, 24, 4) == 0xa)
		return (struct instruction){FLOW_JUMP, WORD, distance};
	return (struct instruction){decode_conditional(path, word), WORD, 0};
}
