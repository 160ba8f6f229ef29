/* The tables of the "Exception Handling ABI for the Arm Architecture". */
#include "host/unwind/exidx.h"

enum {
	SP = 13,
	LR = 14,
	PC = 15,
	WORD = 4,
	ENTRY_SIZE = 2 * WORD,
	CANNOT_UNWIND = 1,
	FINISH = 0xb0,
	MAX_INSTRUCTIONS = 256 * WORD,
};
#define COMPACT (UINT32_C(1) << 31)

/* The ABI's virtual stack pointer, as a register plus an offset, and what it has passed over. */
struct virtual_stack {
	unsigned base;
	uint32_t offset;
	uint32_t popped; /* a bit for each register */
	uint32_t places[PC + 1];
};

static bool pop_registers(struct virtual_stack *stack, uint32_t mask)
{
	for (unsigned slot = 0; slot <= PC; slot++) {
		if (mask >> slot & 1) {
			stack->places[slot] = stack->offset;
			stack->offset += WORD;
		}
	}
	stack->popped |= mask;
	return mask != 0;
}

/* How far an instruction that pops only coprocessor registers moves; 0 for any other. */
static uint32_t coprocessor_size(uint8_t opcode, struct cursor *operands)
{
	switch (opcode) {
	case 0xb3:
		return 8 * (cursor_u8(operands) % 16 + 1) + WORD;
	case 0xb8 ... 0xbf:
		return 8 * (opcode % 8 + 1) + WORD;
	case 0xc0 ... 0xc5:
	case 0xd0 ... 0xd7:
		return 8 * (opcode % 8 + 1);
	case 0xc7:
		return WORD * (uint32_t)__builtin_popcount(cursor_u8(operands));
	case 0xc6:
	case 0xc8:
	case 0xc9:
		return 8 * (cursor_u8(operands) % 16 + 1);
	default:
		return 0;
	}
}

static bool execute(struct virtual_stack *stack, uint8_t opcode, struct cursor *operands)
{
	uint32_t size;

	switch (opcode) {
	case 0x00 ... 0x3f:
		stack->offset += WORD * (opcode + 1);
		return true;
	case 0x40 ... 0x7f:
		stack->offset -= WORD * (opcode - 0x40 + 1);
		return true;
	case 0x80 ... 0x8f:
		return pop_registers(stack, (opcode % 16U << 8 | cursor_u8(operands)) << 4);
	case 0x90 ... 0x9f:
		stack->base = opcode % 16;
		stack->offset = 0;
		return !stack->popped && stack->base != SP && stack->base != PC;
	case 0xa0 ... 0xaf:
		return pop_registers(stack,
				     ((2U << opcode % 8) - 1) << 4 | (opcode & 8 ? 1U << LR : 0));
	case 0xb1:
		return pop_registers(stack, cursor_u8(operands) % 16);
	case 0xb2:
		stack->offset += 0x204 + WORD * (uint32_t)cursor_varint(operands);
		return true;
	default:
		size = coprocessor_size(opcode, operands);
		stack->offset += size;
		return size != 0;
	}
}

bool exidx_translate(struct bytes instructions, struct rule *rule)
{
	struct cursor cursor = cursor_over(instructions, false);
	struct virtual_stack stack = {.base = SP};

	for (uint8_t opcode; cursor_left(&cursor) && (opcode = cursor_u8(&cursor)) != FINISH;)
		if (!execute(&stack, opcode, &cursor) || cursor.overrun)
			return false;
	rule_start(rule, stack.base, (int32_t)stack.offset, stack.popped >> PC & 1 ? PC : LR);
	for (unsigned slot = 0; slot <= PC; slot++)
		if (stack.popped >> slot & 1)
			rule_saved_at(rule, slot, (int32_t)(stack.places[slot] - stack.offset));
	return true;
}

/* A 31-bit offset from the word's own address. */
static uint32_t relative_address(uint32_t word, uint64_t place)
{
	return (uint32_t)place + (word & ~COMPACT) + (word << 1 & COMPACT);
}

/* `words` starts at an entry's description, in the index itself or in .ARM.extab. */
static bool translate_description(struct cursor words, struct rule *rule)
{
	uint8_t instructions[MAX_INSTRUCTIONS];
	uint32_t first = cursor_u32(&words), more = 0;
	size_t skipped = 1, size = WORD;

	if (!(first & COMPACT)) { /* a personality routine's address, then GCC's layout */
		first = cursor_u32(&words);
		more = first >> 24;
	} else if (first >> 24 == 0x81 || first >> 24 == 0x82) {
		more = first >> 16 & 0xff;
		skipped = 2;
	} else if (first >> 24 != 0x80) {
		return false;
	}
	store_u32(instructions, first, true);
	for (; more; more--, size += WORD)
		store_u32(instructions + size, cursor_u32(&words), true);
	return !words.overrun &&
	       exidx_translate((struct bytes){instructions + skipped, size - skipped}, rule);
}

bool exidx_rule(const struct elf_file *binary, uint64_t address, struct rule *rule)
{
	GElf_Phdr segment;

	if (!binary || !elf_file_program_header(binary, PT_ARM_EXIDX, &segment))
		return false;

	struct bytes index = elf_file_bytes_at(binary, segment.p_vaddr);
	size_t low = 0, high = MIN(index.size, segment.p_filesz) / ENTRY_SIZE;

	while (low < high) {
		size_t middle = low + (high - low) / 2, at = middle * ENTRY_SIZE;
		uint32_t word = load_u32(index.data + at, binary->big_endian);

		if ((relative_address(word, segment.p_vaddr + at) & ~1U) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;

	size_t at = low * ENTRY_SIZE - WORD;
	uint32_t word = load_u32(index.data + at, binary->big_endian);
	struct bytes description = {index.data + at, WORD};

	if (word == CANNOT_UNWIND)
		return false;
	if (!(word & COMPACT))
		description =
			elf_file_bytes_at(binary, relative_address(word, segment.p_vaddr + at));
	return translate_description(cursor_over(description, binary->big_endian), rule);
}
