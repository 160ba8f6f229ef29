/* The tables that a recording is shown as, to `sql` and in its exports. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum sql_table_id {
	SQL_EVENTS,
	SQL_SAMPLES,
	SQL_FRAMES,
	SQL_COUNTERS,
	SQL_RUNS,
	SQL_WAITS,
	SQL_SPANS,
	SQL_UNPAIRED,
	SQL_LOSSES,
	SQL_TARGETS,
	SQL_TABLE_COUNT
};

enum {
	SQL_ALL_TABLES = (1 << SQL_TABLE_COUNT) - 1,
	SQL_MAX_COLUMNS = 16
};

/* A column means the same in every table that has it. */
enum sql_column_id {
	SQL_NO_COLUMN,
	SQL_TIME,
	SQL_DURATION,
	SQL_TARGET,
	SQL_CPU,
	SQL_PID,
	SQL_TID,
	SQL_COMM,
	SQL_EVENT,
	SQL_FIELDS,
	SQL_TEXT,
	SQL_INSTANCE,
	SQL_STACK,
	SQL_STACK_END,
	SQL_PERIOD,
	SQL_DEPTH,
	SQL_ADDRESS,
	SQL_FUNCTION,
	SQL_MODULE,
	SQL_FILE,
	SQL_LINE,
	SQL_INLINED,
	SQL_KERNEL,
	SQL_TOTAL,
	SQL_DELTA,
	SQL_TIME_ENABLED,
	SQL_TIME_RUNNING,
	SQL_STATE,
	SQL_WAKER,
	SQL_WAKER_TID,
	SQL_KIND,
	SQL_NAME,
	SQL_QUEUED,
	SQL_CAUSE,
	SQL_COUNT,
	SQL_ARCH,
	SQL_RELEASE,
	SQL_CPUS,
	SQL_WALL,
	SQL_COLUMN_COUNT
};

struct sql_column {
	const char *name;
	bool is_text; /* else an integer */
	/* Its values do not grow in number with the recording's length, and its texts last. */
	bool repeats;
};

struct sql_table {
	const char *name;
	const char *recorded_with; /* what gives it rows; NULL if none need be missed */
	enum sql_column_id columns[SQL_MAX_COLUMNS];
};

extern const struct sql_column sql_columns[SQL_COLUMN_COUNT];
extern const struct sql_table sql_tables[SQL_TABLE_COUNT];

size_t sql_column_count(const struct sql_table *table);

static inline const struct sql_column *sql_column_at(const struct sql_table *table, size_t position)
{
	return &sql_columns[table->columns[position]];
}
