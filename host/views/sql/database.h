/* Stores a recording's tables in an SQLite database on disk. */
#pragma once

#include <sqlite3.h>

#include "host/analyses/tables/rows.h"

typedef VECTOR(char *) text_list;

/* What to store of one table. */
struct table_need {
	bool is_read;
	uint64_t columns; /* a bit for each position; the others are left NULL */
	bool all_events;
	text_list events; /* else only the rows of these */
};

static inline void close_database_at(sqlite3 **database)
{
	sqlite3_close(*database);
}

static inline void finalize_at(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

#define AUTO_DATABASE AUTO(close_database_at)
#define AUTO_STATEMENT AUTO(finalize_at)

/* Makes an empty file a database that need not survive a crash. "" is a temporary one. */
sqlite3 *database_open(const char *path, struct error *error);
/* Runs statements that give no rows. */
bool database_run(sqlite3 *database, const char *sql, struct error *error);
/* Fills the error from the latest call that failed, and returns false. */
bool database_fail(sqlite3 *database, struct error *error);
/* Adds the table's CREATE TABLE statement. */
void database_add_definition(struct buffer *out, const struct sql_table *table);
/* Creates every table, and fills it from the rows. With `needs` NULL, all is stored. */
bool database_fill(sqlite3 *database, struct rows *rows, const struct table_need *needs,
		   struct error *error);
