/* Unwinding 32-bit MIPS in either byte order: its registers, signal frames, and code without
 * tables. */
#include "host/unwind/instructions.h"
#include "host/unwind/lookahead.h"

enum {
	ZERO = 0,
	V0 = 2,
	A3 = 7,
	T7 = 15,
	T9 = 25,
	GP = 28,
	SP = 29,
	FP = 30,
	RA = 31,
	SIZE = 4,
	/* A branch and the instruction in its delay slot count as one. No interrupt parts them. */
	BRANCH_SIZE = 2 * SIZE,
	PRESERVED = 0xff << 16 | 1 << FP,
	SYSTEM_CALL = 0x0000000c,
	CLEAR_FP = 0x0000f025,
	ADD_T9_TO_GP = 0x0399e021,
};

enum opcode {
	SPECIAL = 0x00,
	REGIMM = 0x01,
	J = 0x02,
	JAL = 0x03,
	BEQ = 0x04,
	BGTZ = 0x07,
	ADDI = 0x08,
	ADDIU = 0x09,
	ORI = 0x0d,
	LUI = 0x0f,
	COP0 = 0x10,
	COP1 = 0x11,
	COP2 = 0x12,
	BEQL = 0x14,
	BGTZL = 0x17,
	SPECIAL2 = 0x1c,
	JALX = 0x1d,
	SPECIAL3 = 0x1f,
	LB = 0x20,
	LW = 0x23,
	LWR = 0x26,
	SW = 0x2b,
	LL = 0x30,
	SC = 0x38,
};

/* Of SPECIAL, and the last three of SPECIAL3. */
enum function {
	JR = 0x08,
	JALR = 0x09,
	SYSCALL = 0x0c,
	BREAK = 0x0d,
	ADDU = 0x21,
	SUBU = 0x23,
	OR = 0x25,
	FIRST_TRAP = 0x30,
	EXT = 0x00,
	INS = 0x04,
	RDHWR = 0x3b,
};

/* A coprocessor's operation has the place of rs. */
enum {
	FIRST_MOVE_TO_COPROCESSOR = 4,
	COPROCESSOR_BRANCH = 8,
};

struct fields {
	unsigned opcode, rs, rt, rd, function;
	int64_t immediate;
	uint32_t word;
};

static struct fields fields_at(const uint8_t *code)
{
	uint32_t word = load_u32(code, LITTLE_ENDIAN_ORDER);

	return (struct fields){bits(word, 26, 6),
			       bits(word, 21, 5),
			       bits(word, 16, 5),
			       bits(word, 11, 5),
			       bits(word, 0, 6),
			       signed_bits(word, 0, 16),
			       word};
}

static bool is_same(struct value one, struct value other)
{
	return one.kind == VALUE_SUM && other.kind == VALUE_SUM && one.base == other.base &&
	       one.offset == other.offset;
}

static void apply_special(struct path *path, struct fields at)
{
	if (at.function == SYSCALL) {
		path_forget(path, V0);
		path_forget(path, A3);
	} else if ((at.function == OR || at.function == ADDU) && at.rt == ZERO) {
		/* Without alloca, an epilogue gives the stack pointer the value that it has. */
		if (!is_same(path->registers[at.rd], path->registers[at.rs]))
			path_add(path, at.rd, at.rs, 0);
	} else if (at.function == ADDU || at.function == SUBU) {
		path_add_register(path, at.rd, at.rs, at.function == ADDU ? 1 : -1, at.rt);
	} else if (at.function < FIRST_TRAP) {
		path_forget(path, at.rd);
	}
}

static bool writes_rt(struct fields at)
{
	if (at.opcode == SPECIAL3)
		return at.function == EXT || at.function == INS || at.function == RDHWR;
	if (at.opcode >= COP0 && at.opcode <= COP2)
		return at.rs < FIRST_MOVE_TO_COPROCESSOR;
	return (at.opcode >= ADDI && at.opcode <= LUI) || (at.opcode >= LB && at.opcode <= LWR) ||
	       at.opcode == LL || at.opcode == SC;
}

static void apply(struct path *path, struct fields at)
{
	path_set(path, ZERO, 0);

	struct value from = path->registers[at.rs];

	if (at.opcode == SPECIAL)
		apply_special(path, at);
	else if (at.opcode == ADDI || at.opcode == ADDIU)
		path_add(path, at.rt, at.rs, at.immediate);
	else if (at.opcode == LUI)
		path_set(path, at.rt, at.immediate * 0x10000);
	else if (at.opcode == ORI && from.kind == VALUE_CONSTANT)
		path_set(path, at.rt, from.offset | (int32_t)bits(at.word, 0, 16));
	else if (at.opcode == LW && (at.rs == SP || at.rs == FP))
		path_load(path, at.rt, at.rs, at.immediate);
	else if (at.opcode == SW && at.rs == SP && ((PRESERVED | 1U << RA) >> at.rt & 1))
		path_store(path, at.rt, SP, at.immediate);
	else if (writes_rt(at))
		path_forget(path, at.rt);
	else if (at.opcode == SPECIAL2 || at.opcode == SPECIAL3)
		path_forget(path, at.rd);
}

static bool is_relative_call(struct fields at)
{
	return at.opcode == REGIMM && at.rt >> 2 == 4;
}

static bool is_call(struct fields at)
{
	return at.opcode == JAL || at.opcode == JALX || is_relative_call(at) ||
	       (at.opcode == SPECIAL && at.function == JALR && at.rd == RA);
}

static bool is_branch(struct fields at)
{
	return (at.opcode >= BEQ && at.opcode <= BGTZ) ||
	       (at.opcode >= BEQL && at.opcode <= BGTZL) || (at.opcode == REGIMM && at.rt < 4) ||
	       ((at.opcode == COP1 || at.opcode == COP2) && at.rs == COPROCESSOR_BRANCH);
}

/* Of the first of two instructions. FLOW_ON if it has no delay slot. */
static struct instruction flow_of(const struct path *path, struct fields at, struct fields delayed)
{
	int64_t distance = SIZE + at.immediate * SIZE;

	if (at.opcode == J || at.opcode == JAL)
		return (struct instruction){at.opcode == J ? FLOW_JUMP : FLOW_CALL, BRANCH_SIZE,
					    (int64_t)bits(at.word, 0, 26) * SIZE -
						    bits((uint32_t)path->address, 0, 28)};
	/* Code learns its own address by such a call, and musl's start-up jumps over data so. */
	if (is_relative_call(at) && (distance == BRANCH_SIZE || delayed.word == CLEAR_FP))
		return (struct instruction){FLOW_JUMP, BRANCH_SIZE, distance};
	/* A stub hands its own return address to the lazy binder, which returns there. */
	if (is_call(at) && at.opcode == SPECIAL && path_holds(path, T7, RA))
		return (struct instruction){FLOW_RETURN, BRANCH_SIZE, 0};
	if (is_call(at))
		return (struct instruction){FLOW_CALL, BRANCH_SIZE,
					    is_relative_call(at) && at.rs == ZERO ? distance : 0};
	if (is_branch(at))
		return (struct instruction){at.opcode == BEQ && at.rs == at.rt ? FLOW_JUMP
									       : FLOW_BRANCH,
					    BRANCH_SIZE, distance};
	/* A tail call goes through t9. */
	if (at.opcode == SPECIAL && (at.function == JR || at.function == JALR))
		return (struct instruction){
			at.rs == RA || at.rs == T9 ? FLOW_RETURN : FLOW_INDIRECT, BRANCH_SIZE, 0};
	return (struct instruction){FLOW_ON, SIZE, 0};
}

static struct instruction decode(struct path *path, const uint8_t *code)
{
	struct fields at = fields_at(code), delayed = fields_at(code + SIZE);
	struct instruction next = flow_of(path, at, delayed);

	if (at.opcode == SPECIAL && at.function == BREAK)
		return (struct instruction){FLOW_TRAP, next.size, 0};
	if (next.flow == FLOW_JUMP && is_relative_call(at))
		path_set(path, RA, (int64_t)path->address + BRANCH_SIZE);
	apply(path, next.flow == FLOW_ON ? at : delayed);
	return next;
}

/* It derives gp from its own address, or makes a frame with its return address at the top. */
static bool starts_function(const uint8_t *code)
{
	struct fields first = fields_at(code);

	if (first.opcode == LUI && first.rt == GP)
		return fields_at(code + BRANCH_SIZE).word == ADD_T9_TO_GP;
	if (first.opcode != ADDIU || first.rt != SP || first.rs != SP)
		return false;
	for (unsigned offset = SIZE; offset < LONGEST_INSTRUCTION; offset += SIZE) {
		struct fields at = fields_at(code + offset);

		if (at.opcode == SW && at.rt == RA && at.rs == SP)
			return at.immediate + SIZE == -first.immediate;
	}
	return false;
}

/* MIPS16 and microMIPS code has odd addresses, and other instructions. */
static bool guess_rule(const struct code *code, struct rule *rule)
{
	return code->address % SIZE == 0 && lookahead_rule(&arch_mips, code, rule);
}

static bool follows_call(const uint8_t *end, bool mode_bit __attribute__((unused)))
{
	return is_call(fields_at(end - BRANCH_SIZE));
}

static bool is_at_system_call(const uint8_t *end)
{
	return fields_at(end - BRANCH_SIZE).word == SYSTEM_CALL ||
	       fields_at(end - SIZE).word == SYSTEM_CALL;
}

/* move a0, v0; li v0, 4001; syscall */
#define EXIT_THREAD "\x25\x20\x40\x00\xa1\x0f\x02\x24\x0c\x00\x00\x00"

static const struct instruction_set instructions = {
	.decode = decode,
	.starts_function = starts_function,
	.preserved = PRESERVED,
	.frame_slots = {FP},
	.direct_call_size = BRANCH_SIZE,
	.is_thorough = true,
	/* glibc first has lw gp, 28(sp). */
	.thread_exits = (const struct bytes[]){CODE_BYTES(EXIT_THREAD),
					       CODE_BYTES("\x1c\x00\xbc\x8f" EXIT_THREAD),
					       {0}},
};

/* A signal's context gives each register 64 bits, so its half lies by the byte order. */
#define WIDE(slot) slot, NO_SLOT
#define WIDE_4(first) WIDE(first), WIDE((first) + 1), WIDE((first) + 2), WIDE((first) + 3)
#define SIGRETURN_LITTLE(low, place) TRAMPOLINE(low "\x10\x02\x24\x0c\x00\x00\x00", SIZE, place)
#define SIGRETURN_BIG(low, place)                                                                  \
	TRAMPOLINE("\x24\x02\x10" low "\x00\x00\x00\x0c", SIZE, (place) + 4)

const struct arch arch_mips = {
	.word_size = 4,
	.sp_slot = SP,
	.pc_slot = PC_SLOT,
	.link_slot = RA,
	.frame_slot = FP,
	.entry_code_size = 208,
	.has_code_in_data_order = true,
	.unsaved_by_system_calls = PRESERVED,
	/* The program counter takes the place of the zero register. */
	.perf_order = SLOTS(PC_SLOT, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18,
			    19, 20, 21, 22, 23, 24, T9, NO_SLOT, NO_SLOT, GP, SP, FP, RA),
	.signal_order = SLOTS(WIDE(PC_SLOT), WIDE_4(0), WIDE_4(4), WIDE_4(8), WIDE_4(12),
			      WIDE_4(16), WIDE_4(20), WIDE_4(24), WIDE_4(28)),
	.trampolines =
		(const struct trampoline[]){
			SIGRETURN_LITTLE("\x17", 32),
			SIGRETURN_LITTLE("\x61", 184),
			SIGRETURN_BIG("\x17", 32),
			SIGRETURN_BIG("\x61", 184),
			{0},
		},
	.instructions = &instructions,
	.guess_rule = guess_rule,
	.follows_call = follows_call,
	.is_at_system_call = is_at_system_call,
};
