#include "host/unwind/arch/x86_decode.h"

enum {
	/* Registers, as instructions number them. */
	RSP = 4,
	RBP = 5,
	NO_REGISTER = -1,
	RIP = -2,

	WORD = 8,
	MAX_PREFIXES = 8,
	ESCAPE = 0x0f,
	/* Added to an opcode of the second table, and of the third and fourth. */
	TABLE_2 = 0x100,
	TABLE_3 = 0x200,
	TABLE_4 = 0x300,
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
};

/*
 * What follows each opcode of the first two tables. Capitals have a ModRM byte first: M nothing
 * more, B a byte, Z a number of the operand's size up to 4, T and U those two only for `test`.
 * Without ModRM: b, z, w a word, e three bytes, v a full number, a an address. ! is invalid.
 */
static const char formats[] = "MMMMbz!!MMMMbz!!MMMMbz!!MMMMbz!!MMMMbz!!MMMMbz!!MMMMbz!!MMMMbz!!"
			      "!!!!!!!!!!!!!!!!................!!!M!!!!zZbB....bbbbbbbbbbbbbbbb"
			      "BZ!BMMMMMMMMMMMM..........!.....aaaa....bz......bbbbbbbbvvvvvvvv"
			      "BBw.!!BZe.w..b!.MMMM!!!.MMMMMMMMbbbbbbbbzz!b....!.!!..TU......MM"
			      "MMMM!.....!.!M.BMMMMMMMMMMMMMMMMMMMM!!!!MMMMMMMM......!.!!!!!!!!"
			      "MMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMBBBBMMM.MMMMMMMM"
			      "zzzzzzzzzzzzzzzzMMMMMMMMMMMMMMMM...MBM!!...MBMMMMMMMMMMMMMBMMMMM"
			      "MMBMBBBM........MMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMMM";
_Static_assert(sizeof(formats) == TABLE_3 + 1, "a format for each opcode");

/* By the instructions' numbers. */
static const uint8_t slots[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

struct parsed {
	unsigned opcode, rex;
	bool short_operand, vector;
	unsigned reg;	 /* ModRM's register; its low three bits may extend the opcode */
	bool in_memory;	 /* else the other operand is the register `base` */
	int base, scale; /* the scale is 0 without an index */
	int64_t displacement, number;
};

static int64_t read_signed(struct cursor *code, unsigned size)
{
	uint64_t value = size ? cursor_uint(code, size) : 0;

	return size == 1 ? (int8_t)value : size == 4 ? (int32_t)value : (int64_t)value;
}

/* VEX and EVEX, which name their table. */
static unsigned parse_vector_opcode(struct cursor *code, unsigned first)
{
	unsigned fields = cursor_u8(code), table = first == 0xc5 ? 1 : bits(fields, 0, 2);

	cursor_skip(code, first == 0xc5 ? 0 : first == 0xc4 ? 1 : 2);
	return MAX(table, 1U) * TABLE_2 + cursor_u8(code);
}

static void parse_opcode(struct cursor *code, struct parsed *parsed)
{
	unsigned byte = cursor_u8(code);

	for (int i = 0; i < MAX_PREFIXES && byte &&
			strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", (int)byte);
	     i++) {
		parsed->short_operand |= byte == 0x66;
		byte = cursor_u8(code);
	}
	if (byte >> 4 == 4) {
		parsed->rex = byte;
		byte = cursor_u8(code);
	}
	parsed->vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62;
	if (parsed->vector)
		byte = parse_vector_opcode(code, byte);
	else if (byte == ESCAPE)
		byte = TABLE_2 + cursor_u8(code);
	if (!parsed->vector && (byte == TABLE_2 + 0x38 || byte == TABLE_2 + 0x3a))
		byte = (byte == TABLE_2 + 0x38 ? TABLE_3 : TABLE_4) + cursor_u8(code);
	parsed->opcode = byte;
}

static void parse_modrm(struct cursor *code, struct parsed *parsed)
{
	unsigned modrm = cursor_u8(code), mode = modrm >> 6, base = bits(modrm, 0, 3);
	bool has_sib = mode != 3 && base == RSP;

	parsed->reg = bits(modrm, 3, 3) | (parsed->rex & REX_R ? 8 : 0);
	parsed->in_memory = mode != 3;
	if (has_sib) {
		unsigned sib = cursor_u8(code);

		base = bits(sib, 0, 3);
		if (bits(sib, 3, 3) != RSP || (parsed->rex & REX_X))
			parsed->scale = 1 << (sib >> 6);
	}
	parsed->base = (int)base | (parsed->rex & REX_B ? 8 : 0);
	if (mode == 0 && base == RBP)
		parsed->base = has_sib ? NO_REGISTER : RIP;
	parsed->displacement = read_signed(code, mode == 1			 ? 1
						 : mode == 2 || parsed->base < 0 ? 4
										 : 0);
}

static unsigned number_size(char format, const struct parsed *parsed)
{
	unsigned operand = parsed->short_operand && !(parsed->rex & REX_W) ? 2 : 4;
	bool is_test = parsed->reg % 8 < 2;

	switch (format) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'z':
	case 'Z':
		return operand;
	case 'v':
		return parsed->rex & REX_W ? WORD : operand;
	case 'a':
		return WORD;
	case 'T':
		return is_test;
	case 'U':
		return is_test ? operand : 0;
	default:
		return 0;
	}
}

static bool parse(struct cursor *code, struct parsed *parsed)
{
	parse_opcode(code, parsed);

	char format = (char)(parsed->opcode < TABLE_3	? formats[parsed->opcode]
			     : parsed->opcode < TABLE_4 ? 'M'
							: 'B');

	if (format >= 'A' && format <= 'Z')
		parse_modrm(code, parsed);
	else /* those that have a register name it in the opcode */
		parsed->base = (int)bits(parsed->opcode, 0, 3) | (parsed->rex & REX_B ? 8 : 0);
	parsed->number = read_signed(code, number_size(format, parsed));
	return format != '!' && format != 'e' && !code->overrun;
}

static void forget_other(struct path *path, const struct parsed *parsed, bool is_byte)
{
	/* Without REX, bytes 4 to 7 are parts of registers 0 to 3. */
	if (!parsed->in_memory)
		path_forget(path, slots[is_byte && !parsed->rex ? parsed->base % 4 : parsed->base]);
}

static void forget_own(struct path *path, const struct parsed *parsed, bool is_byte)
{
	path_forget(path, slots[is_byte && !parsed->rex ? parsed->reg % 4 : parsed->reg]);
}

/* Forgets what the usual integer instructions write. No compiler keeps a frame by any other. */
static void forget_result(struct path *path, const struct parsed *parsed)
{
	unsigned opcode = parsed->opcode;

	switch (opcode) {
	case 0x00 ... 0x37:
	case 0x88 ... 0x8b:
		if (opcode < 0x88 && (opcode & 4))
			path_forget(path, slots[0]);
		else
			(opcode & 2 ? forget_own : forget_other)(path, parsed, !(opcode & 1));
		break;
	case 0x63:
	case 0x69:
	case 0x6b:
	case 0x8d:
	case TABLE_2 + 0x40 ... TABLE_2 + 0x4f:
	case TABLE_2 + 0xaf:
	case TABLE_2 + 0xb6 ... TABLE_2 + 0xb8:
	case TABLE_2 + 0xbc ... TABLE_2 + 0xbf:
		forget_own(path, parsed, false);
		break;
	case 0x80 ... 0x83:
	case 0xc0 ... 0xc1:
	case 0xc6 ... 0xc7:
	case 0xd0 ... 0xd3:
		forget_other(path, parsed, !(opcode & 1));
		break;
	case 0xb8 ... 0xbf:
		forget_other(path, parsed, false);
		break;
	default:
		break;
	}
}

static void push(struct path *path, int source)
{
	path_add(path, slots[RSP], slots[RSP], -WORD);
	if (source >= 0)
		path_store(path, slots[source], slots[RSP], 0);
}

static void pop(struct path *path, int target)
{
	if (target >= 0)
		path_load(path, slots[target], slots[RSP], 0);
	path_add(path, slots[RSP], slots[RSP], WORD);
}

/* True if it was one of the instructions that lead to a jump table. */
static bool apply_table_step(struct path *path, const struct parsed *parsed, uint64_t end)
{
	unsigned opcode = parsed->opcode;

	if (opcode == 0x3c || opcode == 0x3d ||
	    (opcode >= 0x80 && opcode <= 0x83 && parsed->reg % 8 == 7)) { /* cmp */
		path_compare(path, (uint32_t)parsed->number);
		return true;
	}
	if (opcode == 0x8d && parsed->base == RIP) { /* lea */
		path_set(path, slots[parsed->reg], (int64_t)(end + (uint64_t)parsed->displacement));
		return true;
	}
	if (opcode == 0x63 && parsed->scale == 4 && parsed->base >= 0) /* movslq */
		path_index_table(path, slots[parsed->base], 4);
	return false;
}

static void apply_data(struct path *path, const struct parsed *parsed)
{
	unsigned opcode = parsed->opcode, own = slots[parsed->reg], operation = parsed->reg % 8;
	unsigned other = slots[MAX(parsed->base, 0)];
	bool whole = (parsed->rex & REX_W) && parsed->base >= 0 && !parsed->scale;

	if (opcode >> 3 == 0x50 >> 3 || opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
	    (opcode == 0xff && operation == 6)) {
		push(path, opcode < 0x58 ? parsed->base : NO_REGISTER);
	} else if (opcode >> 3 == 0x58 >> 3 || opcode == 0x8f || opcode == 0x9d) {
		pop(path, opcode < 0x60 ? parsed->base : NO_REGISTER);
	} else if (opcode == 0xc9) { /* leave */
		path_add(path, slots[RSP], slots[RBP], 0);
		pop(path, RBP);
	} else if (whole && opcode == 0x8d) { /* lea */
		path_add(path, own, other, parsed->displacement);
	} else if (whole && !parsed->in_memory && (opcode == 0x89 || opcode == 0x8b)) { /* mov */
		path_add(path, opcode & 2 ? own : other, opcode & 2 ? other : own, 0);
	} else if (whole && !parsed->in_memory && (opcode == 0x81 || opcode == 0x83) &&
		   (operation == 0 || operation == 5)) { /* add, sub */
		path_add(path, other, other, operation ? -parsed->number : parsed->number);
	} else {
		forget_result(path, parsed);
	}
}

static enum flow flow_of(const struct parsed *parsed)
{
	switch (parsed->opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case TABLE_2 + 0x80 ... TABLE_2 + 0x8f:
		return FLOW_BRANCH;
	case 0xe9:
	case 0xeb:
		return FLOW_JUMP;
	case 0xe8:
		return FLOW_CALL;
	case 0xc3:
		return FLOW_RETURN;
	case 0xc2:
	case 0xca ... 0xcb:
	case 0xcf:
		return FLOW_LOST;
	case 0xcc:
	case 0xf4:
	case TABLE_2 + 0x0b:
		return FLOW_TRAP;
	case 0xff:
		if (parsed->reg % 8 == 4) /* through a variable, as the PLT does, is a tail call */
			return parsed->base == RIP ? FLOW_RETURN : FLOW_INDIRECT;
		return parsed->reg % 8 == 2 ? FLOW_CALL : FLOW_ON;
	default:
		return FLOW_ON;
	}
}

struct instruction x86_64_decode(struct path *path, const uint8_t *code)
{
	struct cursor cursor = cursor_over((struct bytes){code, LONGEST_INSTRUCTION}, false);
	struct parsed parsed = {0};

	if (!parse(&cursor, &parsed))
		return (struct instruction){FLOW_LOST, 1, 0};

	unsigned size = (unsigned)(cursor.at - code);
	enum flow flow = parsed.vector ? FLOW_ON : flow_of(&parsed);

	if (flow == FLOW_ON && !parsed.vector &&
	    !apply_table_step(path, &parsed, path->address + size))
		apply_data(path, &parsed);
	if (flow == FLOW_INDIRECT && parsed.base == NO_REGISTER && parsed.scale == WORD)
		path->table = (struct jump_table){(uint64_t)parsed.displacement, 0, WORD, 1, false};
	bool is_direct = flow != FLOW_ON && parsed.opcode != 0xff;

	return (struct instruction){flow, size, is_direct ? size + parsed.number : 0};
}
