/* Where a target's kernel and modules lie, which tells whether its symbols are still good. */
#pragma once

#include "host/base/memory.h"

struct code_range {
	uint64_t start, size;
};

struct kernel_code {
	struct code_range core; /* starts at 0 if it is not known */
	VECTOR(struct code_range) modules;
	uint64_t recorded_stamp; /* of the modules when the symbols were recorded */
	bool takes_only_some;	 /* of the symbols; see some_symbols.h */
};

/* Takes /proc/modules apart. Returns `stamp` hashed with each module's name, size and place. */
uint64_t kernel_code_read_modules(struct kernel_code *code, char *modules, uint64_t stamp);
/* From the text of /proc/kallsyms. */
void kernel_code_read_symbols(struct kernel_code *code, const char *symbols);
/* Also true while the kernel's place is not known. */
bool kernel_code_covers(const struct kernel_code *code, uint64_t address);
void kernel_code_free(struct kernel_code *code);
