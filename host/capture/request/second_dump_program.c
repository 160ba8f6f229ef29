#include "host/capture/request/second_dump_program.h"

#include "common/second_dump.h"
#include "host/capture/request/bpf_writer.h"
#include "host/layouts/architectures.h"
#include "host/layouts/counter_names.h"

enum {
	WORD = sizeof(uint64_t),
	/* A piece that cannot be read becomes zeros. Go's smallest stack is one piece. */
	PIECE = 2048,
	MOST_BYTES = 31 * PIECE,
	/* What the largest dump holds after the rest of its sample. */
	FIRST_DUMP_REACH = 64000,
	/* Any farther below a stack's end, and the thread must be on another. */
	DEEPEST_STACK = 64 << 20,
	THREAD_LOCAL_WORDS = 32,
	LOWEST_POINTER = 64 << 10,
	HIGHEST_THREAD_ID = 4 << 20,
	NO_SPACE = -28, /* -ENOSPC on the target */
};

/* Where Go's runtime keeps things in a goroutine (g) and a thread (m). */
enum {
	G_STACK = 0, /* its lowest address, then its end */
	G_THREAD = 48,
	G_SAVED_SP = 56, /* then the program counter */
	M_SYSTEM_G = 0,
	/* Before Go 1.25 these lie one word farther, and the thread's id lies at M_SIGNAL_G. */
	G_SAVED_LINK = 88,
	M_SIGNAL_G = 72,
	M_CURRENT_G = 184,
};

/* The kernel's numbers, some of which older headers lack. */
enum helper {
	MAP_LOOKUP = 1,
	GET_CPU = 8,
	GET_PROCESS_AND_THREAD = 14,
	OUTPUT = 25,
	GET_TASK = 35,
	READ_USER = 112,
	READ_KERNEL = 113,
	GET_TYPED_TASK = 158,
	GET_USER_REGISTERS = 175,
};

/* The words of a CPU's scratch memory: the program's variables, and then what it sends. */
enum variable {
	SP,
	TASK,
	THREAD_POINTER,
	THREAD,
	LAYOUT_SHIFT,
	SOME_G,
	SIGNAL_LOW,
	SIGNAL_HIGH,
	END,
	SPARE,
	CANDIDATES, /* for a goroutine: a register, and thread-local words */
	/* Its second half, which comes after perf's 32 bits of size, opens the raw data. */
	PADDING = CANDIDATES + 1 + THREAD_LOCAL_WORDS,
	FACT_COUNT,
	FACTS,
	REGISTER_ABI = FACTS + GO_FACT_COUNT,
	START,
	SIZE,
	DUMP
};

#define FACT(name) (FACTS + (name))

enum label {
	TRY_CANDIDATE,
	NEXT_CANDIDATE,
	HAS_LAYOUT,
	HAS_GOROUTINE,
	IS_GO,
	OFF_GOROUTINE,
	HAS_END,
	COPY,
	COPY_PIECE,
	SEND,
	TAKE_SAMPLE,
};

/* These outlive calls. */
enum {
	CONTEXT = BPF_REG_6,
	SCRATCH = BPF_REG_7,
	OFFSET = BPF_REG_8,
};

static const struct machine {
	int sp, goroutine;		 /* their places in struct pt_regs */
	struct bpf_field thread_pointer; /* opens with it */
	int thread_locals;		 /* the program's own, from that pointer */
	int outer_system_sp;		 /* where a callback from C saves it in its frame */
} machines[ARCH_COUNT] = {
	[ARCH_X86_64] =
		{152, 8, {"thread_struct", "fsbase", FIELD_NUMBER}, -THREAD_LOCAL_WORDS *WORD, 0},
	[ARCH_ARM64] = {248, 224, {"thread_struct", "uw", FIELD_STRUCT}, 16, 16},
	[ARCH_S390X] =
		{144, 128, {"thread_struct", "acrs", FIELD_ARRAY}, -THREAD_LOCAL_WORDS *WORD, 8},
};

static void get(struct bpf_writer *writer, int to, int variable)
{
	bpf_load(writer, to, SCRATCH, variable * WORD);
}

static void put(struct bpf_writer *writer, int variable, int from)
{
	bpf_store(writer, SCRATCH, variable * WORD, from);
}

static void set(struct bpf_writer *writer, int variable, int32_t value)
{
	bpf_with_value(writer, BPF_MOV, BPF_REG_1, value);
	put(writer, variable, BPF_REG_1);
}

static void copy(struct bpf_writer *writer, int to, int from)
{
	get(writer, BPF_REG_1, from);
	put(writer, to, BPF_REG_1);
}

static void apply(struct bpf_writer *writer, int variable, int operation, int32_t value)
{
	get(writer, BPF_REG_1, variable);
	bpf_with_value(writer, operation, BPF_REG_1, value);
	put(writer, variable, BPF_REG_1);
}

static void jump_if_value(struct bpf_writer *writer, int variable, int condition, int32_t value,
			  enum label label)
{
	get(writer, BPF_REG_1, variable);
	bpf_jump_if_value(writer, BPF_REG_1, condition, value, (int)label);
}

static void jump_if(struct bpf_writer *writer, int left, int condition, int right, enum label label)
{
	get(writer, BPF_REG_1, left);
	get(writer, BPF_REG_2, right);
	bpf_jump_if_register(writer, BPF_REG_1, condition, BPF_REG_2, (int)label);
}

/* The condition is BPF_JLT for a value inside the stack whose bounds are at `low`, else BPF_JGE. */
static void jump_by_place(struct bpf_writer *writer, int value, int condition, int low,
			  enum label label)
{
	get(writer, BPF_REG_1, value);
	get(writer, BPF_REG_2, low + 1);
	get(writer, BPF_REG_3, low);
	bpf_with_register(writer, BPF_SUB, BPF_REG_1, BPF_REG_3);
	bpf_with_register(writer, BPF_SUB, BPF_REG_2, BPF_REG_3);
	bpf_jump_if_register(writer, BPF_REG_1, condition, BPF_REG_2, (int)label);
}

/* Spares a page fault, which costs more than all the rest. */
static void skip_unless_pointer(struct bpf_writer *writer, int variable)
{
	jump_if_value(writer, variable, BPF_JLT, LOWEST_POINTER, NEXT_CANDIDATE);
	bpf_jump_if_value(writer, BPF_REG_1, BPF_JSET, WORD - 1, NEXT_CANDIDATE);
}

/* Each of these three starts an address in the register that `fetch` takes it from. */
static void aim(struct bpf_writer *writer, int pointer, int32_t offset)
{
	get(writer, BPF_REG_3, pointer);
	bpf_with_value(writer, BPF_ADD, BPF_REG_3, offset);
}

static void aim_shifted(struct bpf_writer *writer, int pointer, int32_t offset)
{
	aim(writer, pointer, offset);
	get(writer, BPF_REG_1, LAYOUT_SHIFT);
	bpf_with_register(writer, BPF_ADD, BPF_REG_3, BPF_REG_1);
}

static void aim_at_field(struct bpf_writer *writer, int pointer, struct bpf_field field)
{
	get(writer, BPF_REG_3, pointer);
	bpf_add_field_offset(writer, BPF_REG_3, field);
}

/* What cannot be read becomes 0. */
static void fetch(struct bpf_writer *writer, enum helper helper, int first, int words)
{
	bpf_with_register(writer, BPF_MOV, BPF_REG_1, SCRATCH);
	bpf_with_value(writer, BPF_ADD, BPF_REG_1, first * WORD);
	bpf_with_value(writer, BPF_MOV, BPF_REG_2, words * WORD);
	bpf_call(writer, (int)helper);
}

static void read_user(struct bpf_writer *writer, int first, int words, int pointer, int32_t offset)
{
	aim(writer, pointer, offset);
	fetch(writer, READ_USER, first, words);
}

static void find_scratch(struct bpf_writer *writer)
{
	bpf_with_register(writer, BPF_MOV, CONTEXT, BPF_REG_1);
	bpf_call(writer, GET_CPU);
	bpf_store_32(writer, BPF_REG_10, -WORD, BPF_REG_0);
	bpf_load_map(writer, BPF_REG_1, SECOND_DUMP_SCRATCH_MAP);
	bpf_with_register(writer, BPF_MOV, BPF_REG_2, BPF_REG_10);
	bpf_with_value(writer, BPF_ADD, BPF_REG_2, -WORD);
	bpf_call(writer, MAP_LOOKUP);
	bpf_jump_if_value(writer, BPF_REG_0, BPF_JEQ, 0, TAKE_SAMPLE);
	bpf_with_register(writer, BPF_MOV, SCRATCH, BPF_REG_0);
}

/* The sample's own registers may be the kernel's. */
static void read_thread_state(struct bpf_writer *writer, const struct machine *machine)
{
	bpf_call(writer, GET_TYPED_TASK);
	bpf_with_register(writer, BPF_MOV, BPF_REG_1, BPF_REG_0);
	bpf_call(writer, GET_USER_REGISTERS);
	put(writer, SPARE, BPF_REG_0);
	aim(writer, SPARE, machine->sp);
	fetch(writer, READ_KERNEL, SP, 1);
	/* A kernel thread, or a 32-bit process. */
	get(writer, BPF_REG_1, SP);
	bpf_with_value(writer, BPF_RSH, BPF_REG_1, 32);
	bpf_jump_if_value(writer, BPF_REG_1, BPF_JEQ, 0, TAKE_SAMPLE);
	aim(writer, SPARE, machine->goroutine);
	fetch(writer, READ_KERNEL, CANDIDATES, 1);
	bpf_call(writer, GET_TASK);
	put(writer, TASK, BPF_REG_0);
	aim_at_field(writer, TASK, (struct bpf_field){"task_struct", "thread", FIELD_STRUCT});
	bpf_add_field_offset(writer, BPF_REG_3, machine->thread_pointer);
	fetch(writer, READ_KERNEL, THREAD_POINTER, 1);
	read_user(writer, CANDIDATES + 1, THREAD_LOCAL_WORDS, THREAD_POINTER,
		  machine->thread_locals);
}

/* Goes on if SOME_G is a goroutine of a thread whose system goroutine points back to it. */
static void read_go_thread(struct bpf_writer *writer)
{
	skip_unless_pointer(writer, SOME_G);
	read_user(writer, THREAD, 1, SOME_G, G_THREAD);
	skip_unless_pointer(writer, THREAD);
	read_user(writer, SOME_G, 1, THREAD, M_SYSTEM_G);
	skip_unless_pointer(writer, SOME_G);
	read_user(writer, SPARE, 1, SOME_G, G_THREAD);
	jump_if(writer, SPARE, BPF_JNE, THREAD, NEXT_CANDIDATE);
	read_user(writer, FACT(GO_SYSTEM_LOW), 2, SOME_G, G_STACK);
	read_user(writer, FACT(GO_SYSTEM_SP), 1, SOME_G, G_SAVED_SP);

	set(writer, LAYOUT_SHIFT, 0);
	read_user(writer, SPARE, 1, THREAD, M_SIGNAL_G);
	jump_if_value(writer, SPARE, BPF_JGT, HIGHEST_THREAD_ID, HAS_LAYOUT);
	set(writer, LAYOUT_SHIFT, WORD);
	bpf_label(writer, HAS_LAYOUT);
	aim_shifted(writer, THREAD, M_SIGNAL_G);
	fetch(writer, READ_USER, SOME_G, 1);
	/* This also refuses a layout that is not known. */
	read_user(writer, SPARE, 1, SOME_G, G_THREAD);
	jump_if(writer, SPARE, BPF_JNE, THREAD, NEXT_CANDIDATE);
	read_user(writer, SIGNAL_LOW, 2, SOME_G, G_STACK);
}

static void clear_facts(struct bpf_writer *writer, enum go_fact first)
{
	for (int fact = (int)first; fact < GO_FACT_COUNT; fact++)
		set(writer, FACT(fact), 0);
}

static void read_goroutine(struct bpf_writer *writer)
{
	clear_facts(writer, GO_GOROUTINE_LOW);
	aim_shifted(writer, THREAD, M_CURRENT_G);
	fetch(writer, READ_USER, SOME_G, 1);
	jump_if_value(writer, SOME_G, BPF_JEQ, 0, HAS_GOROUTINE);
	read_user(writer, SPARE, 1, SOME_G, G_THREAD);
	jump_if(writer, SPARE, BPF_JNE, THREAD, HAS_GOROUTINE);
	read_user(writer, FACT(GO_GOROUTINE_LOW), 2, SOME_G, G_STACK);
	read_user(writer, FACT(GO_SAVED_SP), 2, SOME_G, G_SAVED_SP);
	aim_shifted(writer, SOME_G, G_SAVED_LINK);
	fetch(writer, READ_USER, FACT(GO_SAVED_LINK), 1);
	bpf_label(writer, HAS_GOROUTINE);
}

/* C code uses the goroutine's register for data. Only the stack pointer proves whose it is. */
static void find_go_thread(struct bpf_writer *writer)
{
	bpf_with_value(writer, BPF_MOV, OFFSET, 0);
	bpf_label(writer, TRY_CANDIDATE);
	bpf_with_register(writer, BPF_MOV, BPF_REG_2, SCRATCH);
	bpf_with_register(writer, BPF_ADD, BPF_REG_2, OFFSET);
	bpf_load(writer, BPF_REG_1, BPF_REG_2, CANDIDATES * WORD);
	put(writer, SOME_G, BPF_REG_1);
	read_go_thread(writer);
	read_goroutine(writer);
	jump_by_place(writer, SP, BPF_JLT, FACT(GO_GOROUTINE_LOW), IS_GO);
	jump_by_place(writer, SP, BPF_JLT, FACT(GO_SYSTEM_LOW), IS_GO);
	jump_by_place(writer, SP, BPF_JLT, SIGNAL_LOW, IS_GO);
	bpf_label(writer, NEXT_CANDIDATE);
	bpf_with_value(writer, BPF_ADD, OFFSET, WORD);
	bpf_jump_if_value(writer, OFFSET, BPF_JLE, THREAD_LOCAL_WORDS * WORD, TRY_CANDIDATE);
}

/* Sets START to take as much as fits before END. */
static void start_before_end(struct bpf_writer *writer)
{
	copy(writer, START, END);
	apply(writer, START, BPF_ADD, PIECE - 1 - MOST_BYTES);
}

/* C libraries put a new thread's own variables at the end of its stack. */
static void choose_end_of_deep_stack(struct bpf_writer *writer)
{
	clear_facts(writer, 0);
	copy(writer, END, THREAD_POINTER);
	bpf_call(writer, GET_PROCESS_AND_THREAD);
	bpf_with_register(writer, BPF_MOV, BPF_REG_1, BPF_REG_0);
	bpf_with_value(writer, BPF_RSH, BPF_REG_1, 32);
	bpf_with_register(writer, BPF_XOR, BPF_REG_1, BPF_REG_0);
	bpf_with_value(writer, BPF_LSH, BPF_REG_1, 32);
	bpf_jump_if_value(writer, BPF_REG_1, BPF_JNE, 0, HAS_END);
	aim_at_field(writer, TASK, (struct bpf_field){"task_struct", "mm", FIELD_POINTER});
	fetch(writer, READ_KERNEL, SPARE, 1);
	aim_at_field(writer, SPARE, (struct bpf_field){"mm_struct", "start_stack", FIELD_NUMBER});
	fetch(writer, READ_KERNEL, END, 1);
	bpf_label(writer, HAS_END);
	get(writer, BPF_REG_1, END);
	get(writer, BPF_REG_2, SP);
	bpf_with_register(writer, BPF_SUB, BPF_REG_1, BPF_REG_2);
	bpf_jump_if_value(writer, BPF_REG_1, BPF_JLT, FIRST_DUMP_REACH, TAKE_SAMPLE);
	bpf_jump_if_value(writer, BPF_REG_1, BPF_JGT, DEEPEST_STACK, TAKE_SAMPLE);
	start_before_end(writer);
	bpf_jump(writer, COPY);
}

/* On its own stack, a goroutine has callers elsewhere only if C code has called back. */
static void choose_system_stack(struct bpf_writer *writer, const struct machine *machine)
{
	set(writer, START, 0);
	set(writer, END, 0);
	read_user(writer, SPARE, 1, FACT(GO_SYSTEM_SP), machine->outer_system_sp);
	jump_if(writer, SPARE, BPF_JLT, FACT(GO_SYSTEM_SP), COPY);
	jump_if(writer, SPARE, BPF_JGE, FACT(GO_SYSTEM_HIGH), COPY);
	copy(writer, START, FACT(GO_SYSTEM_SP));
	/* In a thread that C started, the runtime only guesses where the stack ends. */
	copy(writer, END, START);
	apply(writer, END, BPF_ADD, MOST_BYTES);
	bpf_jump(writer, COPY);
}

/* All of it, since a signal or the vDSO leaves no note of where the goroutine stood. */
static void choose_goroutine(struct bpf_writer *writer)
{
	copy(writer, START, FACT(GO_GOROUTINE_LOW));
	copy(writer, END, FACT(GO_GOROUTINE_HIGH));
	get(writer, BPF_REG_2, START);
	bpf_with_register(writer, BPF_SUB, BPF_REG_1, BPF_REG_2);
	bpf_jump_if_value(writer, BPF_REG_1, BPF_JLE, MOST_BYTES, COPY);
	start_before_end(writer);
	jump_if(writer, FACT(GO_SAVED_SP), BPF_JGE, START, COPY);
	jump_if(writer, FACT(GO_SAVED_SP), BPF_JLT, FACT(GO_GOROUTINE_LOW), COPY);
	copy(writer, START, FACT(GO_SAVED_SP));
}

/* Leaves its size in OFFSET. */
static void copy_dump(struct bpf_writer *writer)
{
	apply(writer, START, BPF_AND, -PIECE);
	bpf_with_value(writer, BPF_MOV, OFFSET, 0);
	bpf_label(writer, COPY_PIECE);
	get(writer, BPF_REG_3, START);
	bpf_with_register(writer, BPF_ADD, BPF_REG_3, OFFSET);
	get(writer, BPF_REG_1, END);
	bpf_jump_if_register(writer, BPF_REG_3, BPF_JGE, BPF_REG_1, SEND);
	bpf_with_register(writer, BPF_MOV, BPF_REG_1, SCRATCH);
	bpf_with_register(writer, BPF_ADD, BPF_REG_1, OFFSET);
	bpf_with_value(writer, BPF_ADD, BPF_REG_1, DUMP * WORD);
	bpf_with_value(writer, BPF_MOV, BPF_REG_2, PIECE);
	bpf_call(writer, READ_USER);
	bpf_with_value(writer, BPF_ADD, OFFSET, PIECE);
	bpf_jump_if_value(writer, OFFSET, BPF_JLT, MOST_BYTES, COPY_PIECE);
}

static void send_dump(struct bpf_writer *writer)
{
	const int raw_start = PADDING * WORD + (int)sizeof(uint32_t);

	set(writer, FACT_COUNT, GO_FACT_COUNT);
	set(writer, REGISTER_ABI, PERF_SAMPLE_REGS_ABI_64);
	put(writer, SIZE, OFFSET);
	bpf_with_register(writer, BPF_MOV, BPF_REG_1, SCRATCH);
	bpf_with_register(writer, BPF_ADD, BPF_REG_1, OFFSET);
	bpf_store(writer, BPF_REG_1, DUMP * WORD, OFFSET);

	bpf_with_register(writer, BPF_MOV, BPF_REG_1, CONTEXT);
	bpf_load_map(writer, BPF_REG_2, SECOND_DUMP_OUTPUT_MAP);
	/* BPF_F_CURRENT_CPU is 32 bits of ones. */
	bpf_with_value(writer, BPF_MOV, BPF_REG_3, -1);
	bpf_with_value(writer, BPF_RSH, BPF_REG_3, 32);
	bpf_with_register(writer, BPF_MOV, BPF_REG_4, SCRATCH);
	bpf_with_value(writer, BPF_ADD, BPF_REG_4, raw_start);
	bpf_with_register(writer, BPF_MOV, BPF_REG_5, OFFSET);
	bpf_with_value(writer, BPF_ADD, BPF_REG_5, (DUMP + 1) * WORD - raw_start);
	bpf_call(writer, OUTPUT);
	/* A full ring has now counted one loss, which must stand for the sample too. */
	bpf_jump_if_value(writer, BPF_REG_0, BPF_JNE, NO_SPACE, TAKE_SAMPLE);
	bpf_return(writer, 0);
}

/* A size that the user gave is a limit. Other software events may come at any rate. */
static bool wants_second_dumps(const tw_PerfAttr *attr)
{
	return attr->may_dump_more && attr->type != PERF_TYPE_TRACEPOINT &&
	       (attr->type != PERF_TYPE_SOFTWARE || counter_is_clock(attr));
}

void second_dump_program(const tw_Target *target, const tw_PerfAttr *attr, struct buffer *out)
{
	const struct machine *machine = &machines[architecture_of_machine(target->machine)->id];
	struct bpf_writer writer = {.big_endian = target->big_endian};

	if (!machine->sp || !wants_second_dumps(attr))
		return;
	find_scratch(&writer);
	read_thread_state(&writer, machine);
	find_go_thread(&writer);
	choose_end_of_deep_stack(&writer);
	bpf_label(&writer, IS_GO);
	jump_by_place(&writer, SP, BPF_JGE, FACT(GO_GOROUTINE_LOW), OFF_GOROUTINE);
	choose_system_stack(&writer, machine);
	bpf_label(&writer, OFF_GOROUTINE);
	choose_goroutine(&writer);
	bpf_label(&writer, COPY);
	copy_dump(&writer);
	bpf_label(&writer, SEND);
	send_dump(&writer);
	bpf_label(&writer, TAKE_SAMPLE);
	bpf_return(&writer, 1);
	bpf_finish(&writer, (DUMP + 1) * WORD + MOST_BYTES, out);
}
