/* LLVM's disassemblers, loaded when first needed: linking them would slow every command's start. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

enum {
	LLVM_REFERENCE_BRANCH = 1, /* a lookup's `kind` */
	LLVM_OPTION_HEX = 2,
};

typedef const char *llvm_lookup(void *context, uint64_t value, uint64_t *kind, uint64_t address,
				const char **comment);

/* The C interface is stable, so one build works with whichever release is installed. */
struct llvm {
	void *library;
	void *(*create)(const char *triple, const char *cpu, const char *features, void *context,
			int tag, void *describe_operand, llvm_lookup *lookup);
	int (*set_options)(void *decoder, uint64_t options);
	size_t (*decode)(void *decoder, const uint8_t *code, uint64_t size, uint64_t address,
			 char *text, size_t room);
	void (*dispose)(void *decoder);
};

/* Readies one of its back ends, such as "X86". The library stays loaded. */
bool llvm_load(struct llvm *llvm, const char *back_end, struct error *error);
