/* Turns the pass into the rows of tables, one at a time. A value is worked out only if asked for.
 */
#pragma once

#include "host/analyses/analysis.h"
#include "host/analyses/tables/schema.h"

/* Has no padding, so that values can be hashed as bytes. */
struct sql_value {
	enum sql_type {
		SQL_IS_NULL,
		SQL_IS_INTEGER,
		SQL_IS_TEXT
	} type;
	uint32_t size; /* of the text, which is well-formed UTF-8 with a NUL after it */
	union {
		int64_t integer;
		const char *text;
	};
};

struct rows;

/*
 * `tables` has a bit for each sql_table_id that is wanted. A span's stack cannot wait to be asked
 * for, so it is NULL without `span_stacks`. The pass frees the result.
 */
struct rows *rows_attach(struct analysis *analysis, unsigned tables, bool span_stacks);
/* Drives the pass as far as the next row, and says whose that is. False at the end. */
bool rows_next(struct rows *rows, enum sql_table_id *table);
/*
 * Of the current row. A text lasts until the next row or, in a column that repeats, as long as the
 * pass; equal ones then have one address.
 */
struct sql_value rows_value(struct rows *rows, enum sql_column_id column);
/* The tables, as bits, that were wanted and read to their ends, and had no row. */
unsigned rows_empty_tables(const struct rows *rows);
