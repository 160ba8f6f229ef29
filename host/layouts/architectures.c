#include "host/layouts/architectures.h"

#include <elf.h>
#include <fnmatch.h>
#include <string.h>

#include "common/util.h"

#define BIT(number) (UINT64_C(1) << (number))

static const char *const arm_kernel_entries[] = {
	"ret_",
	"__sys_trace",
	"vector_swi",
	"local_restart",
	"slow_work_pending",
	"fast_work_",
	"no_work_",
	"__irq_usr",
	"__dabt_usr",
	"__pabt_usr",
	"__und_usr",
	"__fiq_usr",
	"start_kernel",
	"secondary_start_kernel",
	NULL,
};

static const char *const s390x_kernel_entries[] = {
	"system_call",
	"pgm_check_handler",
	"io_int_handler",
	"ext_int_handler",
	"mcck_int_handler",
	"restart_int_handler",
	"ret_from_fork",
	"kernel_thread_starter",
	"startup_continue",
	"start_kernel",
	"smp_start_secondary",
	"smp_init_secondary",
	NULL,
};

/* The first row that matches a machine is taken, so arm64 comes before arm. */
const struct architecture architectures[ARCH_COUNT] = {
	{.id = ARCH_UNKNOWN},
	{
		.id = ARCH_X86_64,
		.name = "x86_64",
		.machines = {"amd64"},
		.word_size = 8,
		.compat = ARCH_I386,
		.char_is_signed = true,
		.elf_machine = EM_X86_64,
		.plts = {{.header_size = 16, .stub_size = 16},
			 {.header_size = 32, .stub_size = 16}},
		.perf_stack_pointer = BIT(7),
		.perf_program_counter = BIT(8),
		.perf_registers = "ax bx cx dx si di bp sp ip flags cs ss ds es fs gs r8 r9 r10 "
				  "r11 r12 r13 r14 r15",
	},
	{
		.id = ARCH_I386,
		.name = "i386",
		.machines = {"i[3-6]86"},
		.word_size = 4,
		.char_is_signed = true,
		.elf_machine = EM_386,
		.plts = {{.header_size = 16, .stub_size = 16}},
		.perf_stack_pointer = BIT(7),
		.perf_program_counter = BIT(8),
		.perf_registers = "ax bx cx dx si di bp sp ip flags cs ss ds es fs gs",
	},
	{
		.id = ARCH_ARM64,
		.name = "arm64",
		.machines = {"aarch64*", "arm64*"},
		.word_size = 8,
		.compat = ARCH_ARM,
		.elf_machine = EM_AARCH64,
		.plts = {{.header_size = 32, .stub_size = 16}},
		.signs_pointers = true,
		/* Also in a 32-bit process's places, which no 64-bit frame depends on. */
		.perf_stack_pointer = BIT(31) | BIT(13),
		.perf_program_counter = BIT(32) | BIT(15),
		.perf_registers = "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 "
				  "x17 x18 x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 lr sp pc",
		.frameless_entry_size = 12,
	},
	{
		.id = ARCH_ARM,
		.name = "arm",
		.machines = {"arm*"},
		.word_size = 4,
		.elf_machine = EM_ARM,
		.plts = {{.header_size = 20, .stub_size = 12},
			 {.header_size = 32, .stub_size = 16}},
		.has_mode_bit = true,
		.perf_stack_pointer = BIT(13),
		.perf_program_counter = BIT(15),
		.perf_registers = "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 fp ip sp lr pc",
		.kernel_entries = arm_kernel_entries,
		.frameless_entry_size = 12,
	},
	{
		.id = ARCH_S390X,
		.name = "s390x",
		.word_size = 8,
		.elf_machine = EM_S390,
		.plts = {{.header_size = 32, .stub_size = 32}},
		.perf_stack_pointer = BIT(15),
		.perf_program_counter = BIT(33),
		.perf_registers = "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 f0 f1 "
				  "f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 f13 f14 f15 mask pc",
		.kernel_entries = s390x_kernel_entries,
	},
	{
		.id = ARCH_RISCV64,
		.name = "riscv64",
		.word_size = 8,
		.elf_machine = EM_RISCV,
		.plts = {{.header_size = 32, .stub_size = 16}},
		.perf_stack_pointer = BIT(2),
		.perf_program_counter = BIT(0),
		.perf_registers = "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 "
				  "s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6",
	},
	{
		.id = ARCH_MIPS,
		.name = "mips",
		.machines = {"mipsel"},
		.word_size = 4,
		.char_is_signed = true,
		.elf_machine = EM_MIPS,
		.plts = {{.header_size = 32, .stub_size = 16}},
		.perf_stack_pointer = BIT(29),
		.perf_program_counter = BIT(0),
		.perf_registers = "pc at v0 v1 a0 a1 a2 a3 t0 t1 t2 t3 t4 t5 t6 t7 s0 s1 s2 s3 "
				  "s4 s5 s6 s7 t8 t9 k0 k1 gp sp s8 ra",
	},
};

/* An agent needs more than its architecture: a byte order, and a recent enough processor. */
static const struct {
	const char *machines, *board;
} agents[] = {
	{"x86_64", "x86_64"},	{"i[36]86", "i386"},  {"aarch64", "arm64"},   {"arm", "arm"},
	{"armv[78]*l", "arm"},	{"armv6*l", "armel"}, {"armv5te*l", "armel"}, {"s390x", "s390x"},
	{"riscv64", "riscv64"}, {"mipsel", "mipsel"}, {"mips", "mips"},
};

static bool matches(const char *pattern, const char *machine)
{
	return pattern && fnmatch(pattern, machine, 0) == 0;
}

const struct architecture *architecture_of_machine(const char *machine)
{
	for (unsigned id = ARCH_UNKNOWN + 1; id < ARCH_COUNT; id++) {
		const struct architecture *row = &architectures[id];

		if (strcmp(row->name, machine) == 0)
			return row;
		for (unsigned i = 0; i < MAX_MACHINE_PATTERNS; i++)
			if (matches(row->machines[i], machine))
				return row;
	}
	return &architectures[ARCH_UNKNOWN];
}

const struct architecture *architecture_of_elf(unsigned elf_machine)
{
	for (unsigned id = ARCH_UNKNOWN + 1; id < ARCH_COUNT; id++)
		if (architectures[id].elf_machine == elf_machine)
			return &architectures[id];
	return &architectures[ARCH_UNKNOWN];
}

const char *machine_architecture_name(const char *machine)
{
	return architecture_of_machine(machine)->name ?: machine;
}

const char *machine_agent_name(const char *machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(agents); i++)
		if (matches(agents[i].machines, machine))
			return agents[i].board;
	return NULL;
}

const char *machine_with_byte_order(const char *machine, bool big_endian)
{
	return !big_endian && strcmp(machine, "mips") == 0 ? "mipsel" : machine;
}

unsigned machine_word_size(const char *machine)
{
	unsigned guess = !*machine || strstr(machine, "64") ? 8 : 4;

	return architecture_of_machine(machine)->word_size ?: guess;
}
