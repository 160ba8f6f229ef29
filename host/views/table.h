/*
 * Writes text tables. An array of columns gives the layout, for the headings and the rows alike;
 * a row is then one call for each cell, from left to right, and table_end_row.
 */
#pragma once

#include "host/base/terminal.h"
#include "host/views/cells.h"

struct column {
	const char *heading; /* NULL leaves the column out of the headings */
	unsigned width;	     /* in characters; a longer cell shifts the rest of its row */
	bool left;	     /* aligned to the left, not the right */
	unsigned gap;	     /* spaces before the next column */
};

struct table {
	struct buffer *out;
	const struct column *columns;
	size_t column_count;
	unsigned indent;

	size_t next_column, cell_start;
	size_t spaces_due; /* held back, so that no row ends in padding */
};

#define TABLE(buffer, array, indentation)                                                          \
	((struct table){.out = (buffer),                                                           \
			.columns = (array),                                                        \
			.column_count = ARRAY_SIZE(array),                                         \
			.indent = (indentation)})

/* The headings as cells of a row, and as a whole line. */
void table_add_headings(struct table *table);
void table_print_headings(struct table *table, bool colour, enum style style);

/* Text from a target, made printable. */
void table_text(struct table *table, const char *text);
void table_printf(struct table *table, const char *format, ...) PRINTF_LIKE(2);
void table_count(struct table *table, uint64_t count);
void table_duration(struct table *table, uint64_t nanoseconds);
/* With one decimal. */
void table_percent(struct table *table, uint64_t part, uint64_t whole);
/* Leaves a column out of this row, along with its room. */
void table_omit(struct table *table);

/* For any other cell: add it to the buffer between these two. A row's last need not be closed. */
struct buffer *table_open_cell(struct table *table);
void table_close_cell(struct table *table);

/* A row may end before its last column. */
void table_end_row(struct table *table);
