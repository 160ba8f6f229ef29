/* What the unwinder knows of an architecture. Each has a file in arch/ and a line in arch.c. */
#pragma once

#include "host/images/image.h"
#include "host/layouts/architectures.h"
#include "host/unwind/rule.h"

/* An address that needs a rule. */
struct code {
	struct image *image; /* NULL for JIT code, of which nothing else is known */
	uint64_t address;    /* the image's own */
	bool interrupted;    /* else it is a return address */
	bool in_plt;
	const struct symbol *function; /* may be NULL */
	struct map *callees;	       /* what lookahead has learnt of the image's functions */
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
	NO_SLOT = -1
};

struct slots {
	const int8_t *list;
	size_t count;
};

#define SLOTS(...)                                                                                 \
	{                                                                                          \
		(const int8_t[]){__VA_ARGS__}, sizeof((const int8_t[]){__VA_ARGS__})               \
	}

/* Only the numbers are required: the hooks serve code that has no DWARF rules. */
struct arch {
	unsigned word_size;
	unsigned sp_slot, pc_slot;
	int link_slot;	       /* where a call leaves its return address; NO_SLOT: on the stack */
	int frame_slot;	       /* the frame pointer */
	unsigned cfa_above_sp; /* how far the CFA lies above the caller's stack pointer */
	unsigned plt_header_size;
	/* Leaf routines that the kernel lends to programs, in a page that no map lists. */
	uint32_t helpers_start, helpers_size;
	unsigned entry_code_size; /* where a program's or the loader's is unusually long */
	/* Instructions are words in the file's byte order. Hooks get them little-endian. */
	bool has_code_in_data_order;
	/* A bit for each slot that is out of date in a sample from within a system call. */
	uint64_t unsaved_by_system_calls;
	/* The DWARF numbers of the slots from FIRST_HIGH_SLOT on; 0 for an unused one. */
	uint16_t high_registers[SLOT_COUNT - FIRST_HIGH_SLOT];
	uint64_t stale_slots;	   /* a bit for each that is out of date in a sample of user code */
	struct slots perf_order;   /* by PERF_REG_* */
	struct slots signal_order; /* as saved for a signal handler */
	const struct trampoline *trampolines; /* ends with one of size 0 */

	/* Each may be NULL. */
	const struct instruction_set *instructions;
	/* The size of a leading instruction that changes nothing, or 0. */
	unsigned (*no_op_size)(struct bytes code);
	bool (*guess_rule)(const struct code *code, struct rule *rule);
	/* `end` is a return address's place in the code, with at least 8 bytes before it. */
	bool (*follows_call)(const uint8_t *end, bool mode_bit);
	/* Whether one of the two instructions before `end` is one. */
	bool (*is_at_system_call)(const uint8_t *end);
	/* Whether the call before a return address is seen to lead to the function. */
	bool (*calls_function)(const struct image *image, uint64_t return_address,
			       uint64_t function);
};

/* Where calls push their return address, which has `pushed` words on top of it. Always true. */
static inline bool rule_by_stack_pointer(const struct arch *arch, unsigned pushed,
					 struct rule *rule)
{
	int64_t word = arch->word_size;

	rule_start(rule, arch->sp_slot, (pushed + 1) * word, arch->pc_slot);
	rule_saved_at(rule, arch->pc_slot, -word);
	return true;
}

/* NULL if its processes cannot be unwound. */
const struct arch *arch_find(const struct architecture *architecture);
/* Whether the thread has just made a system call, or is about to make it again. */
bool arch_is_at_system_call(const struct arch *arch, const struct image *image, uint64_t address);
/* Also true where that cannot be told. */
bool arch_follows_call(const struct arch *arch, const struct image *image, uint64_t address,
		       bool mode_bit);
/* NO_SLOT for a register that unwinding does not follow. */
int arch_slot(const struct arch *arch, uint64_t dwarf_number);
/* -1 for an unused slot. */
int arch_dwarf_number(const struct arch *arch, unsigned slot);

extern const struct arch arch_x86_64, arch_i386, arch_arm64, arch_arm, arch_s390x, arch_riscv64,
	arch_mips;
