/* Reads Go's own table of functions: their names, lines, inlined calls and frame sizes. */
#pragma once

#include "host/base/map.h"
#include "host/images/elf/debug_info.h"
#include "host/images/elf/symbols.h"
#include "host/images/go/module.h"

struct go_table {
	struct go_module module;
	uint64_t goexit; /* every goroutine seems to be called by its first instruction; or 0 */
	bool is_before_1_21;
	struct map symbols; /* by address */
};

/* NULL unless the file was linked by Go 1.18 or later. The file must outlive the table. */
struct go_table *go_table_new(const struct elf_file *file);
void go_table_free(struct go_table *table);

struct go_function {
	const char *name;
	uint64_t start, end;
	unsigned start_line; /* 0 before Go 1.20 */
	bool is_top;	     /* the runtime's own tracebacks end here */
	bool writes_sp; /* somewhere it sets the stack pointer, so its frame sizes may not hold */

	/* Offsets into the module's tables. */
	uint32_t frame_sizes, files, lines, inline_indexes, inline_tree, unit;
};

/* False for code that Go did not compile or assemble, such as cgo's. */
bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function);

static inline bool go_function_is(const struct go_function *function, const char *name)
{
	return strcmp(function->name, name) == 0;
}

/* A value, and the stretch of code that it holds for. */
struct go_value {
	int32_t value;
	uint64_t start, end;
};

/* How far the stack pointer lies below where it was at the function's start. Negative: unknown. */
struct go_value go_frame_size(const struct go_table *table, const struct go_function *function,
			      uint64_t address);
/* Of the innermost inlined function; only the file and the line are set. */
struct source_place go_line(const struct go_table *table, const struct go_function *function,
			    uint64_t address);
/*
 * Appends the inline chain at an address, innermost first, and gives the real function's symbol,
 * which lives as long as the table. NULL, and nothing appended, outside Go code or without a table.
 */
const struct symbol *go_places(struct go_table *table, uint64_t address, source_places *places);
