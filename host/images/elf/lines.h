/* Reads DWARF's line tables. */
#pragma once

#include "host/images/ranges.h"

struct line_sections {
	struct bytes line, line_str, str;
	bool big_endian;
};

/*
 * One compilation unit's line table, DWARF 2 to 5. libdw's takes four times the memory, and merges
 * the rows of discarded functions with the real ones.
 */
struct line_table;

/* A damaged table gives what precedes the damage. The sections and directory must outlive it. */
struct line_table *line_table_read(const struct line_sections *sections, uint64_t offset,
				   const char *compile_directory);
/* NULL if there is no such file. The path lives as long as the table. */
const char *line_table_file(struct line_table *table, uint64_t index);
bool line_table_find(struct line_table *table, uint64_t address, const char **file, unsigned *line);
void line_table_free(struct line_table *table);

/* Linkers move what they discard to the very bottom or top of the address space. */
static inline bool is_discarded_address(uint64_t address)
{
	return address <= 1 || address >= UINT64_MAX - 1 || address == UINT32_MAX;
}
