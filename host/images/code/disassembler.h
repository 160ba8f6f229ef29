/* Turns one machine instruction into text, and finds the address that it jumps to. */
#pragma once

#include "host/base/memory.h"
#include "host/images/code/dialects.h"

struct decoded {
	unsigned size; /* at least 1 */
	bool is_known; /* else only the size is set */
	bool jumps;    /* or calls, to `target` */
	uint64_t target;
	const char *text; /* a jump's ends in its target's address; valid until the next call */
};

struct disassembler;

/* Loads nothing yet. */
struct disassembler *disassembler_new(void);
void disassembler_free(struct disassembler *disassembler);
/* Before decoding in a dialect. Fails if LLVM is not installed. */
bool disassembler_prepare(struct disassembler *disassembler, const struct dialect *dialect,
			  struct error *error);
/* `code` is not empty. Take a function's instructions in order: some depend on those before. */
struct decoded disassembler_decode(struct disassembler *disassembler, const struct dialect *dialect,
				   struct bytes code, uint64_t address);
