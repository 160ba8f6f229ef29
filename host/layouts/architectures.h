/* The one table of architectures: their names, and the facts that no recording states. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum architecture_id {
	ARCH_UNKNOWN,
	ARCH_X86_64,
	ARCH_I386,
	ARCH_ARM64,
	ARCH_ARM,
	ARCH_S390X,
	ARCH_RISCV64,
	ARCH_MIPS,
	ARCH_COUNT
};

enum {
	MAX_MACHINE_PATTERNS = 2,
	MAX_PLT_LAYOUTS = 2
};

/* A procedure linkage table: a header, then a stub for each imported function. */
struct plt_layout {
	unsigned header_size, stub_size;
};

struct architecture {
	enum architecture_id id;
	const char *name; /* as users see it */
	/* Globs for what `uname -m` and other tools call it, besides the name. */
	const char *machines[MAX_MACHINE_PATTERNS];
	unsigned word_size;
	enum architecture_id compat; /* of the 32-bit processes on a 64-bit kernel */
	bool char_is_signed;

	unsigned elf_machine;
	struct plt_layout plts[MAX_PLT_LAYOUTS]; /* linkers differ; unused ones are zero */
	bool has_mode_bit;   /* bit 0 of a code address picks the instruction set */
	bool signs_pointers; /* the top bits of a return address may hold a signature */

	/* Masks in the numbering of the kernel's asm/perf_regs.h. */
	uint64_t perf_stack_pointer, perf_program_counter;
	const char *perf_registers; /* their names in that order, between spaces */

	/*
	 * Where the kernel's walk of its own stack can stop early: prefixes of the functions in
	 * which a whole one ends, and then NULL.
	 */
	const char *const *kernel_entries;
	/* A walk by frame pointers misses the caller in this many bytes at a function's start. */
	unsigned frameless_entry_size;
};

/* None of these gives NULL: the row ARCH_UNKNOWN has no name and is all zero. */
extern const struct architecture architectures[ARCH_COUNT];

const struct architecture *architecture_of_machine(const char *machine);
const struct architecture *architecture_of_elf(unsigned elf_machine);

static inline const struct architecture *architecture_of_process(const struct architecture *kernel,
								 bool is_32_bit)
{
	if (is_32_bit == (kernel->word_size == 4))
		return kernel;
	return &architectures[is_32_bit ? kernel->compat : ARCH_UNKNOWN];
}

/* These take `uname -m`, and also answer for a machine that the table lacks. */
const char *machine_architecture_name(const char *machine);
/* The NAME of the board qemu-NAME whose agent runs there, or NULL. It needs the name below. */
const char *machine_agent_name(const char *machine);
/* MIPS kernels of both byte orders have one name. This gives "mipsel" for a little-endian one. */
const char *machine_with_byte_order(const char *machine, bool big_endian);
unsigned machine_word_size(const char *machine);
