#pragma once

#include "host/images/image.h"
#include "host/unwind/rule.h"

/*
 * To add an architecture, write arch/NAME.c with one `struct arch`, and list it in arch.c.
 * Only the numbers are required: the hooks serve code that has no DWARF rules.
 */

/* An address that needs a rule. */
struct code {
	struct image *image; /* NULL for JIT code, of which nothing else is known */
	uint64_t address;    /* the image's own */
	bool interrupted;    /* else it is a return address */
	bool in_plt;
	const struct symbol *function; /* may be NULL */
};

/* The code through which a signal handler returns, and where the kernel saved the registers. */
struct trampoline {
	const char *code;
	size_t size;
	size_t last_instruction; /* its offset */
	unsigned registers;	 /* their offset from the stack pointer */
};

#define TRAMPOLINE(code, last_instruction, registers)                                              \
	{                                                                                          \
		code, sizeof(code) - 1, last_instruction, registers                                \
	}

enum {
	NO_COLUMN = -1
};

struct columns {
	const int8_t *list;
	size_t count;
};

#define COLUMNS(...)                                                                               \
	{                                                                                          \
		(const int8_t[]){__VA_ARGS__}, sizeof((const int8_t[]){__VA_ARGS__})               \
	}

struct arch {
	unsigned word_size;
	unsigned sp_column, pc_column;
	int link_column;       /* where a call leaves its return address; NO_COLUMN: on the stack */
	int frame_column;      /* the frame pointer */
	unsigned cfa_above_sp; /* how far the CFA lies above the caller's stack pointer */
	unsigned plt_header_size;
	bool has_mode_bit;	   /* bit 0 of a return address is not part of it */
	bool signs_pointers;	   /* the top bits of a return address may not be part of it */
	uint64_t stale_columns;	   /* a bit for each that is out of date in a sample of user code */
	struct columns perf_order; /* by PERF_REG_* */
	struct columns signal_order;	      /* as saved for a signal handler */
	const struct trampoline *trampolines; /* ends with one of size 0 */

	/* Each may be NULL. */
	/* The size of a leading instruction that changes nothing, or 0. */
	unsigned (*no_op_size)(struct bytes code);
	bool (*guess_rule)(const struct code *code, struct rule *rule);
	/* `end` is a return address's place in the code, with at least 8 bytes before it. */
	bool (*follows_call)(const uint8_t *end, bool mode_bit);
};

/* Where calls push their return address, which has `pushed` words on top of it. Always true. */
static inline bool rule_by_stack_pointer(const struct arch *arch, unsigned pushed,
					 struct rule *rule)
{
	int64_t word = arch->word_size;

	rule_start(rule, arch->sp_column, (pushed + 1) * word, arch->pc_column);
	rule_saved_at(rule, arch->pc_column, -word);
	return true;
}

/* Of a process, by the kernel's architecture. NULL if it is not supported. */
const struct arch *arch_find(const char *kernel_arch, bool process_is_32_bit);

extern const struct arch arch_x86_64, arch_i386, arch_arm64, arch_arm, arch_s390x, arch_riscv64;
