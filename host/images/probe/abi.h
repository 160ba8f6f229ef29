/* Each architecture's registers as probes name them, and how its functions are called. */
#pragma once

#include "host/layouts/architectures.h"

enum {
	MAX_REGISTERS = 32,
	MAX_ARGUMENT_REGISTERS = 8,
};

/* What becomes of a structure that is too large for registers. */
enum large_argument {
	LARGE_ON_STACK,
	LARGE_BY_REFERENCE,
	LARGE_SPLIT, /* none is too large: it starts in registers and goes on on the stack */
};

/* Lists end at a NULL. All zero for an architecture that is not known. */
struct abi {
	const char *registers[MAX_REGISTERS + 1]; /* by DWARF's number */
	const char *program_counter;		  /* NULL if a probe cannot read it */
	const char *arguments[MAX_ARGUMENT_REGISTERS + 1];
	const char *results[2];
	unsigned word_size;
	unsigned float_registers;
	unsigned stack_start; /* of the arguments, from the stack pointer at a function's entry */
	unsigned largest_argument, largest_result; /* of the structures that registers take */
	enum large_argument large_argument;
	bool aligns_pairs;	  /* a value of two words starts at an even register and slot */
	bool splits_pairs;	  /* one may lie half in the last register */
	bool never_goes_back;	  /* to registers, once the stack has taken an argument */
	bool floats_take_words;	  /* even those that are passed in registers of their own */
	bool result_has_register; /* the address of a large result is not an argument */
};

const struct abi *abi_of(enum architecture_id architecture, bool in_kernel);
/* NULL unless a probe can read the register with this DWARF number. */
const char *abi_register(const struct abi *abi, uint64_t number);
/* The same for an assembler's name, such as "%r8d" or "w3". */
const char *abi_register_named(enum architecture_id architecture, const char *name);
