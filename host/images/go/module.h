/* Finds the tables that Go's linker leaves for the runtime, which stripping does not remove. */
#pragma once

#include "host/images/elf/elf_file.h"

/* What the header of .gopclntab and the runtime's record of the module say. */
struct go_module {
	bool big_endian;
	bool has_start_lines;	   /* since Go 1.20, which changed two layouts with it */
	unsigned instruction_size; /* the smallest; distances in code are counted in it */
	uint64_t text;		   /* functions are placed from this address */
	uint64_t function_count;
	/* Each runs to the end of its segment. */
	struct bytes names, unit_files, file_names, values, functions, function_data;
};

/* False unless the file was linked by Go 1.18 or later. */
bool go_module_find(const struct elf_file *file, struct go_module *module);

/* Over one of those tables, from an offset that may lie beyond it. */
static inline struct cursor go_cursor(const struct go_module *module, struct bytes table,
				      uint64_t offset)
{
	struct cursor cursor = cursor_over(table, module->big_endian);

	cursor_skip(&cursor, offset);
	return cursor;
}
