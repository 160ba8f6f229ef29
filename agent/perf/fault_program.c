#include "agent/perf/fault_program.h"

#include <signal.h>

#include "agent/arch/arch.h"
#include "agent/perf/bpf.h"
#include "common/crash.h"
#include "common/cursor.h"
#include "common/util.h"

/* Newer than some kernel headers. */
enum {
	READ_USER = 112,
	READ_KERNEL = 113,
	CURRENT_TASK = 158,
	TASK_REGISTERS = 175,
};

enum {
	RESULT,
	ARGUMENT_1,
	ARGUMENT_2,
	ARGUMENT_3,
	/* These outlast a call. */
	CONTEXT = 6,
	COPIED = CONTEXT,
	TID,
	SLOT,
	START,
	FRAME,
};

/* The tracepoint's arguments. */
enum {
	SIGNAL = 0,
	SIGNAL_INFO = 8,
	ACTION = 16
};

/* What loading fills in. */
enum parameter {
	FATAL_SIGNALS,
	HANDLER_OFFSET,
	WORD_SIZE,
	WORD_PLACE,
	ADDRESS_OFFSET,
	KERNEL_STACK_MASK,
	REGISTERS_PLACE,
	STACK_POINTER_OFFSET,
	HAS_REGISTERS,
	ADDRESS_MAP,
	STACK_MAP,
	PARAMETER_COUNT
};

#define PARAMETER(name) (INT32_MIN + (name))
#define END INT16_MAX
#define SCRATCH (-8)

/* clang-format off */
#define OP(op, to, value) {BPF_ALU64 | BPF_K | BPF_##op, to, 0, 0, value}
#define OP_REGISTER(op, to, from) {BPF_ALU64 | BPF_X | BPF_##op, to, from, 0, 0}
#define LOAD(to, base, offset) {BPF_LDX | BPF_MEM | BPF_DW, to, base, offset, 0}
#define STORE(size, base, offset, from) {BPF_STX | BPF_MEM | BPF_##size, base, from, offset, 0}
#define CLEAR(base, offset) {BPF_ST | BPF_MEM | BPF_DW, base, 0, offset, 0}
#define SKIP_IF(which, test, value, count) {BPF_JMP | BPF_K | BPF_##test, which, 0, count, value}
#define CALL(helper) {BPF_JMP | BPF_CALL, 0, 0, 0, helper}

/* RESULT becomes the kernel's word at ARGUMENT_3, or 0. */
#define READ_WORD \
	CLEAR(FRAME, SCRATCH), \
	OP_REGISTER(MOV, ARGUMENT_1, FRAME), \
	OP(ADD, ARGUMENT_1, PARAMETER(WORD_PLACE)), \
	OP(MOV, ARGUMENT_2, PARAMETER(WORD_SIZE)), \
	CALL(READ_KERNEL), \
	LOAD(RESULT, FRAME, SCRATCH)

#define FIND_SLOT(map, count) \
	OP_REGISTER(MOV, RESULT, TID), \
	OP(AND, RESULT, (count) - 1), \
	STORE(W, FRAME, SCRATCH, RESULT), \
	{BPF_LD | BPF_IMM | BPF_DW, ARGUMENT_1, BPF_PSEUDO_MAP_FD, 0, PARAMETER(map)}, {0}, \
	OP_REGISTER(MOV, ARGUMENT_2, FRAME), \
	OP(ADD, ARGUMENT_2, SCRATCH), \
	CALL(BPF_FUNC_map_lookup_elem), \
	SKIP_IF(RESULT, JEQ, 0, END), \
	OP_REGISTER(MOV, SLOT, RESULT)

static const struct bpf_insn instructions[] = {
	/* Only a signal that dumps core, and has no handler. */
	OP_REGISTER(MOV, CONTEXT, ARGUMENT_1),
	LOAD(ARGUMENT_1, CONTEXT, SIGNAL),
	SKIP_IF(ARGUMENT_1, JGT, 31, END),
	OP(MOV, RESULT, PARAMETER(FATAL_SIGNALS)),
	OP_REGISTER(RSH, RESULT, ARGUMENT_1),
	OP(AND, RESULT, 1),
	SKIP_IF(RESULT, JEQ, 0, END),
	LOAD(ARGUMENT_3, CONTEXT, ACTION),
	OP(ADD, ARGUMENT_3, PARAMETER(HANDLER_OFFSET)),
	READ_WORD,
	SKIP_IF(RESULT, JNE, 0, END),

	CALL(BPF_FUNC_get_current_pid_tgid),
	{BPF_ALU | BPF_X | BPF_MOV, TID, RESULT, 0, 0},
	LOAD(ARGUMENT_3, CONTEXT, SIGNAL_INFO),
	OP(ADD, ARGUMENT_3, PARAMETER(ADDRESS_OFFSET)),
	READ_WORD,
	OP_REGISTER(MOV, START, RESULT),
	FIND_SLOT(ADDRESS_MAP, SAVED_ADDRESSES),
	STORE(DW, SLOT, offsetof(struct saved_address, tid), TID),
	STORE(DW, SLOT, offsetof(struct saved_address, address), START),

	/* The user's registers lie near the end of the kernel's stack, which holds the siginfo. */
	LOAD(ARGUMENT_3, CONTEXT, SIGNAL_INFO),
	OP(OR, ARGUMENT_3, PARAMETER(KERNEL_STACK_MASK)),
	OP(ADD, ARGUMENT_3, PARAMETER(REGISTERS_PLACE)),
	OP(MOV, RESULT, PARAMETER(HAS_REGISTERS)),
	SKIP_IF(RESULT, JEQ, 0, 4),
	CALL(CURRENT_TASK),
	OP_REGISTER(MOV, ARGUMENT_1, RESULT),
	CALL(TASK_REGISTERS),
	OP_REGISTER(MOV, ARGUMENT_3, RESULT),
	OP(ADD, ARGUMENT_3, PARAMETER(STACK_POINTER_OFFSET)),
	READ_WORD,
	/*
	 * There is no stack pointer if they were not found, or for a 32-bit process on arm64. An
	 * overflow's fault address is near enough.
	 */
	SKIP_IF(RESULT, JNE, 0, 3),
	LOAD(RESULT, CONTEXT, SIGNAL),
	SKIP_IF(RESULT, JNE, SIGSEGV, END),
	OP_REGISTER(MOV, RESULT, START),
	OP_REGISTER(MOV, START, RESULT),
	OP(AND, START, -SAVED_STACK_STEP),

	FIND_SLOT(STACK_MAP, SAVED_STACKS),
	OP(ADD, RESULT, offsetof(struct saved_stack, tid_again)),
	STORE(DW, RESULT, 0, TID),
	STORE(DW, SLOT, offsetof(struct saved_stack, tid), TID),
	STORE(DW, SLOT, offsetof(struct saved_stack, start), START),
	CLEAR(SLOT, offsetof(struct saved_stack, size)),
	OP(MOV, COPIED, 0),

	OP_REGISTER(MOV, ARGUMENT_1, SLOT),
	OP_REGISTER(ADD, ARGUMENT_1, COPIED),
	OP(ADD, ARGUMENT_1, offsetof(struct saved_stack, memory)),
	OP(MOV, ARGUMENT_2, SAVED_STACK_STEP),
	OP_REGISTER(MOV, ARGUMENT_3, START),
	OP_REGISTER(ADD, ARGUMENT_3, COPIED),
	CALL(READ_USER),
	OP(ADD, COPIED, SAVED_STACK_STEP),
	SKIP_IF(RESULT, JNE, 0, 1),
	STORE(DW, SLOT, offsetof(struct saved_stack, size), COPIED),
	SKIP_IF(COPIED, JLT, SAVED_STACK_SIZE, -11),

	OP(MOV, RESULT, 0),
	{BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
};
/* clang-format on */

enum {
	LENGTH = ARRAY_SIZE(instructions)
};

/* The kernel wants every byte of the union that the command does not use to be zero. */
#define BPF(command, ...)                                                                          \
	({                                                                                         \
		union bpf_attr attr;                                                               \
                                                                                                   \
		memset(&attr, 0, sizeof(attr));                                                    \
		__VA_ARGS__;                                                                       \
		bpf(command, &attr, sizeof(attr));                                                 \
	})

int fault_map_create(uint32_t value_size, uint32_t count)
{
	return BPF(BPF_MAP_CREATE, attr.map_type = BPF_MAP_TYPE_ARRAY,
		   attr.key_size = sizeof(uint32_t), attr.value_size = value_size,
		   attr.max_entries = count);
}

bool fault_map_read(int map, uint32_t index, void *value)
{
	return BPF(BPF_MAP_LOOKUP_ELEM, attr.map_fd = (uint32_t)map, attr.key = (uintptr_t)&index,
		   attr.value = (uintptr_t)value) == 0;
}

static int load(const int32_t parameters[PARAMETER_COUNT])
{
	struct bpf_insn program[LENGTH];

	memcpy(program, instructions, sizeof(program));
	for (int i = 0; i < LENGTH; i++) {
		if (program[i].imm < PARAMETER(PARAMETER_COUNT))
			program[i].imm = parameters[program[i].imm - PARAMETER(0)];
		if (program[i].off == END)
			program[i].off = (int16_t)(LENGTH - 2 - (i + 1));
	}
	/* The kernel lets only programs under a GPL-compatible licence read memory. */
	return BPF(BPF_PROG_LOAD, attr.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
		   attr.insns = (uintptr_t)program, attr.insn_cnt = LENGTH,
		   attr.license = (uintptr_t) "Dual MIT/GPL");
}

int fault_program_attach(const tw_Target *target, int addresses, int stacks)
{
	int32_t word = (int32_t)target->long_size;
	struct user_registers registers = arch_user_registers(target->machine);
	int32_t parameters[PARAMETER_COUNT] = {
		[FATAL_SIGNALS] = (int32_t)crash_signals(target->machine),
		[HANDLER_OFFSET] = has_mips_signals(target->machine) ? word : 0,
		[WORD_SIZE] = word,
		[WORD_PLACE] = NATIVE_ORDER == LITTLE_ENDIAN_ORDER ? SCRATCH : -word,
		/* After the signal's number, errno and code. */
		[ADDRESS_OFFSET] = 2 * (int32_t)sizeof(int) + word,
		/* Where this is not known, the address comes to nearly 0, and reading it fails. */
		[KERNEL_STACK_MASK] = registers.kernel_stack_size - 1,
		[REGISTERS_PLACE] = 1 - registers.saved_depth,
		[STACK_POINTER_OFFSET] = registers.saved_stack_pointer * word,
		[HAS_REGISTERS] = registers.saved_stack_pointer,
		[ADDRESS_MAP] = addresses,
		[STACK_MAP] = stacks,
	};
	AUTO_CLOSE int program = load(parameters);

	/* Asking for a task's registers takes Linux 5.15, and BTF. */
	if (program < 0) {
		parameters[HAS_REGISTERS] = false;
		program = load(parameters);
	}
	struct {
		uint64_t name;
		uint32_t program, unused;
	} request = {(uintptr_t) "signal_deliver", (uint32_t)program, 0};

	return bpf(BPF_RAW_TRACEPOINT_OPEN, &request, sizeof(request));
}
