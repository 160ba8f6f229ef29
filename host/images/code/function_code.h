/* The bytes of one function, with what its file says about them: which are data, and relocations.
 */
#pragma once

#include "host/images/image.h"

/* The letters of the mapping symbols that ARM, arm64 and RISC-V assemblers leave. */
enum code_kind {
	CODE_PLAIN = 'a',
	CODE_THUMB = 't',
	CODE_DATA = 'd',
};

struct code_mark {
	uint64_t address; /* it holds from here to the next */
	enum code_kind kind;
};

/* In a kernel module: the instruction here gets a symbol's address only when it is loaded. */
struct code_relocation {
	uint64_t address;
	const char *symbol;
};

struct function_code {
	const GElf_Ehdr *file;
	uint64_t start;
	struct bytes bytes;
	VECTOR(struct code_mark) marks; /* in order, as are the relocations */
	VECTOR(struct code_relocation) relocations;
};

/* Those of the function at an address, by its symbol or else its unwind table. */
bool function_extent(struct image *image, uint64_t address, uint64_t *start, uint64_t *end);
/* False if no file that was found holds these bytes. The result points into the image. */
bool function_code_read(struct image *image, uint64_t start, uint64_t end,
			struct function_code *code);
void function_code_free(struct function_code *code);
