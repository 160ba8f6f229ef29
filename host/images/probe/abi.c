#include "host/images/probe/abi.h"

#include <ctype.h>
#include <elf.h>

#include "host/base/memory.h"

#define I386_COMMON                                                                                \
	.registers = {"%ax", "%cx", "%dx", "%bx", "%sp", "%bp", "%si", "%di"},                     \
	.program_counter = "%ip", .results = {"%ax", "%dx"}, .word_size = 4, .stack_start = 4

static const struct abi x86_64 = {
	.registers = {"%ax", "%dx", "%cx", "%bx", "%si", "%di", "%bp", "%sp", "%r8", "%r9", "%r10",
		      "%r11", "%r12", "%r13", "%r14", "%r15"},
	.program_counter = "%ip",
	.arguments = {"%di", "%si", "%dx", "%cx", "%r8", "%r9"},
	.results = {"%ax", "%dx"},
	.word_size = 8,
	.float_registers = 8,
	.stack_start = 8,
	.largest_argument = 16,
	.largest_result = 16,
};

static const struct abi i386_user = {I386_COMMON};
static const struct abi i386_kernel = {I386_COMMON, .arguments = {"%ax", "%dx", "%cx"},
				       .largest_argument = 12, .largest_result = 8,
				       .never_goes_back = true};

static const struct abi arm64 = {
	.registers = {"%x0",  "%x1",  "%x2",  "%x3",  "%x4",  "%x5",  "%x6",  "%x7",
		      "%x8",  "%x9",  "%x10", "%x11", "%x12", "%x13", "%x14", "%x15",
		      "%x16", "%x17", "%x18", "%x19", "%x20", "%x21", "%x22", "%x23",
		      "%x24", "%x25", "%x26", "%x27", "%x28", "%x29", "%x30", "%sp"},
	.program_counter = "%pc",
	.arguments = {"%x0", "%x1", "%x2", "%x3", "%x4", "%x5", "%x6", "%x7"},
	.results = {"%x0", "%x1"},
	.word_size = 8,
	.float_registers = 8,
	.largest_argument = 16,
	.largest_result = 16,
	.large_argument = LARGE_BY_REFERENCE,
	.never_goes_back = true,
	.result_has_register = true,
};

static const struct abi arm = {
	.registers = {"%r0", "%r1", "%r2", "%r3", "%r4", "%r5", "%r6", "%r7", "%r8", "%r9", "%r10",
		      "%fp", "%ip", "%sp", "%lr", "%pc"},
	.program_counter = "%pc",
	.arguments = {"%r0", "%r1", "%r2", "%r3"},
	.results = {"%r0", "%r1"},
	.word_size = 4,
	.float_registers = 8,
	.largest_result = 4,
	.large_argument = LARGE_SPLIT,
	.aligns_pairs = true,
	.splits_pairs = true,
	.never_goes_back = true,
};

static const struct abi s390x = {
	.registers = {"%r0", "%r1", "%r2", "%r3", "%r4", "%r5", "%r6", "%r7", "%r8", "%r9", "%r10",
		      "%r11", "%r12", "%r13", "%r14", "%r15"},
	.arguments = {"%r2", "%r3", "%r4", "%r5", "%r6"},
	.results = {"%r2"},
	.word_size = 8,
	.float_registers = 4,
	.stack_start = 160,
	.largest_argument = 8,
	.large_argument = LARGE_BY_REFERENCE,
};

static const struct abi riscv64 = {
	.registers = {"\\0", "%ra", "%sp", "%gp", "%tp",  "%t0",  "%t1", "%t2", "%s0", "%s1", "%a0",
		      "%a1", "%a2", "%a3", "%a4", "%a5",  "%a6",  "%a7", "%s2", "%s3", "%s4", "%s5",
		      "%s6", "%s7", "%s8", "%s9", "%s10", "%s11", "%t3", "%t4", "%t5", "%t6"},
	.program_counter = "%epc",
	.arguments = {"%a0", "%a1", "%a2", "%a3", "%a4", "%a5", "%a6", "%a7"},
	.results = {"%a0", "%a1"},
	.word_size = 8,
	.float_registers = 8,
	.largest_argument = 16,
	.largest_result = 16,
	.large_argument = LARGE_BY_REFERENCE,
	.splits_pairs = true,
};

static const struct abi mips_o32 = {
	.registers = {"\\0",  "%r1",  "%r2",  "%r3",  "%r4",  "%r5",  "%r6",  "%r7",
		      "%r8",  "%r9",  "%r10", "%r11", "%r12", "%r13", "%r14", "%r15",
		      "%r16", "%r17", "%r18", "%r19", "%r20", "%r21", "%r22", "%r23",
		      "%r24", "%r25", "%r26", "%r27", "%r28", "%r29", "%r30", "%r31"},
	.program_counter = "%c0_epc",
	.arguments = {"%r4", "%r5", "%r6", "%r7"},
	.results = {"%r2", "%r3"},
	.word_size = 4,
	.stack_start = 16,
	.large_argument = LARGE_SPLIT,
	.aligns_pairs = true,
	.splits_pairs = true,
	.never_goes_back = true,
	.floats_take_words = true,
};

const struct abi *abi_of(enum architecture_id architecture, bool in_kernel)
{
	static const struct abi unknown;

	switch (architectures[architecture].elf_machine) {
	case EM_X86_64:
		return &x86_64;
	case EM_386:
		return in_kernel ? &i386_kernel : &i386_user;
	case EM_AARCH64:
		return &arm64;
	case EM_ARM:
		return &arm;
	case EM_S390:
		return &s390x;
	case EM_RISCV:
		return &riscv64;
	case EM_MIPS:
		return &mips_o32;
	default:
		return &unknown;
	}
}

const char *abi_register(const struct abi *abi, uint64_t number)
{
	return number < MAX_REGISTERS ? abi->registers[number] : NULL;
}

/* rax, eax, ax and al are all "ax", and r8d is "r8". ah is no low part, so it stays unknown. */
static char *whole_x86_register(const char *name)
{
	size_t length = strlen(name);

	if (name[0] == 'r' && isdigit((unsigned char)name[1]))
		return duplicate(name, 1 + strspn(name + 1, "0123456789"));
	if (length == 2 && name[1] == 'l')
		return format_text("%cx", name[0]);
	return duplicate(name + (length == 3 && strchr("er", name[0])), MIN(length, 2));
}

/* Compilers give numbers, but for two. */
static const char *mips_register_named(const char *name)
{
	if (strcmp(name, "$sp") == 0 || strcmp(name, "$fp") == 0)
		return abi_register(&mips_o32, name[1] == 's' ? 29 : 30);
	return name[0] == '$' && isdigit((unsigned char)name[1])
		       ? abi_register(&mips_o32, strtoull(name + 1, NULL, 10))
		       : NULL;
}

const char *abi_register_named(enum architecture_id architecture, const char *name)
{
	const struct abi *abi = abi_of(architecture, false);
	bool is_x86 = architecture == ARCH_X86_64 || architecture == ARCH_I386;

	if (abi == &mips_o32)
		return mips_register_named(name);
	name += *name == '%';
	if (!is_x86 && *name && strchr("rwx", *name) && isdigit((unsigned char)name[1]))
		return abi_register(abi, strtoull(name + 1, NULL, 10));
	if (architecture == ARCH_ARM && strcmp(name, "sl") == 0)
		return abi_register(abi, 10);
	if (strcmp(name, "zero") == 0 || strcmp(name, "xzr") == 0 || strcmp(name, "wzr") == 0)
		return "\\0";

	AUTO_FREE char *whole = is_x86 ? whole_x86_register(name) : duplicate_text(name);

	for (const char *const *known = abi->registers; *known; known++)
		if (strcmp(*known + 1, whole) == 0)
			return *known;
	return NULL;
}
