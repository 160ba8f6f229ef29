/* Disassembles a whole function, telling its instructions from the data between them. */
#pragma once

#include "host/images/code/disassembler.h"
#include "host/images/code/function_code.h"

struct listed_instruction {
	uint64_t address; /* the image's own */
	unsigned size;
	const char *text; /* such as "jne 0x1040", or ".word 0x00000001" for data */
	bool jumps;	  /* or calls, to `target` */
	uint64_t target;
	const char *symbol; /* in a kernel module: what loading puts in, in place of a target */
};

typedef VECTOR(struct listed_instruction) instruction_list;

/*
 * Appends instructions that cover all the bytes, with texts in the arena. `thumb` is the mode that
 * the function starts in. Appends none if there is no dialect for its file.
 */
bool listing_make(struct disassembler *disassembler, const struct function_code *code, bool thumb,
		  struct arena *arena, instruction_list *list, struct error *error);
