/* The instruction sets that can be disassembled, and what LLVM leaves to be done for each. */
#pragma once

#include <gelf.h>

#include "common/cursor.h"

enum {
	DIALECT_COUNT = 9
};

struct dialect {
	unsigned elf_machine, elf_class;
	bool thumb, big_endian;
	const char *back_end, *triple, *cpu, *features; /* LLVM's names */
	bool prefers_hex;
	/* The size of an instruction that LLVM does not know, from its first two bytes. */
	unsigned (*size_of)(const uint8_t *code);

	/* Each may be NULL. */
	/* Whether LLVM has made an instruction of what is only the start of one. */
	bool (*is_prefix)(const char *text, struct bytes rest);
	/* Where LLVM does not tell a jump's target. `before` is the previous instruction's word. */
	bool (*find_target)(const char *text, uint64_t address, uint32_t word, uint32_t before,
			    uint64_t *target);
};

extern const struct dialect dialects[DIALECT_COUNT];

/* NULL if there is none for such a file. */
const struct dialect *dialect_of(const GElf_Ehdr *file, bool thumb);
/* The last operand of an instruction, if it is a plain number. Else NULL. */
const char *final_number(const char *text);
