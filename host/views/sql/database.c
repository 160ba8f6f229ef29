#include "host/views/sql/database.h"

#include "host/base/files.h"
#include "host/base/threads.h"

enum {
	MOST_SORTING_THREADS = 4
};

/* The INSERT statement of one table. */
struct inserter {
	sqlite3_stmt *statement;
	int count;
	enum sql_column_id columns[SQL_MAX_COLUMNS];
};

bool database_fail(sqlite3 *database, struct error *error)
{
	int code = sqlite3_errcode(database);

	if (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
		return fail(error, "cannot keep rows in %s (TMPDIR picks the folder): %s",
			    temporary_directory(), sqlite3_errmsg(database));
	return fail(error, "the query failed: %s", sqlite3_errmsg(database));
}

bool database_run(sqlite3 *database, const char *sql, struct error *error)
{
	return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK ||
	       database_fail(database, error);
}

sqlite3 *database_open(const char *path, struct error *error)
{
	AUTO_DATABASE sqlite3 *database = NULL;
	AUTO_FREE char *settings = format_text(
		"PRAGMA temp_store = FILE; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
		"PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -16384; PRAGMA threads = %zu",
		MIN(threads_allowed() - 1, (size_t)MOST_SORTING_THREADS));

	/* Counting its memory takes a lock for each allocation. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	if (!sqlite3_temp_directory)
		sqlite3_temp_directory = sqlite3_mprintf("%s", temporary_directory());
	if (sqlite3_open_v2(path, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) !=
	    SQLITE_OK) {
		database_fail(database, error);
		return NULL;
	}
	return database_run(database, settings, error) ? TAKE(database) : NULL;
}

void database_add_definition(struct buffer *out, const struct sql_table *table)
{
	buffer_printf(out, "CREATE TABLE %s(", table->name);
	for (size_t i = 0; i < sql_column_count(table); i++) {
		const struct sql_column *column = sql_column_at(table, i);

		buffer_printf(out, "%s%s %s", i ? ", " : "", column->name,
			      column->is_text ? "TEXT" : "INTEGER");
	}
	buffer_add_char(out, ')');
}

static bool create_table(sqlite3 *database, const struct sql_table *table, uint64_t columns,
			 struct inserter *inserter, struct error *error)
{
	AUTO(buffer_free) struct buffer sql = {0};

	database_add_definition(&sql, table);
	if (!database_run(database, buffer_text(&sql), error))
		return false;
	sql.size = 0;
	buffer_printf(&sql, "INSERT INTO %s VALUES(", table->name);
	for (size_t i = 0; i < sql_column_count(table); i++) {
		buffer_printf(&sql, "%s%s", i ? "," : "", columns >> i & 1 ? "?" : "NULL");
		if (columns >> i & 1)
			inserter->columns[inserter->count++] = table->columns[i];
	}
	buffer_add_char(&sql, ')');
	return sqlite3_prepare_v2(database, buffer_text(&sql), -1, &inserter->statement, NULL) ==
		       SQLITE_OK ||
	       database_fail(database, error);
}

static bool insert_row(const struct inserter *inserter, struct rows *rows)
{
	sqlite3_stmt *statement = inserter->statement;

	for (int i = 0; i < inserter->count; i++) {
		struct sql_value value = rows_value(rows, inserter->columns[i]);

		if (value.type == SQL_IS_TEXT)
			sqlite3_bind_text(statement, i + 1, value.text, (int)value.size,
					  SQLITE_STATIC);
		else if (value.type == SQL_IS_INTEGER)
			sqlite3_bind_int64(statement, i + 1, value.integer);
		else
			sqlite3_bind_null(statement, i + 1);
	}
	sqlite3_step(statement);
	return sqlite3_reset(statement) == SQLITE_OK;
}

static bool takes_row(const struct table_need *need, struct rows *rows)
{
	if (need->all_events)
		return true;
	const char *name = rows_value(rows, SQL_EVENT).text;

	vector_for_each(event, &need->events) {
		if (strcmp(*event, name) == 0)
			return true;
	}
	return false;
}

bool database_fill(sqlite3 *database, struct rows *rows, const struct table_need *needs,
		   struct error *error)
{
	struct inserter inserters[SQL_TABLE_COUNT] = {0};
	bool good = database_run(database, "BEGIN", error);
	enum sql_table_id table;

	for (size_t i = 0; good && i < SQL_TABLE_COUNT; i++)
		good = create_table(database, &sql_tables[i], needs ? needs[i].columns : UINT64_MAX,
				    &inserters[i], error);
	while (good && rows_next(rows, &table)) {
		if (!needs || takes_row(&needs[table], rows))
			good = insert_row(&inserters[table], rows) ||
			       database_fail(database, error);
	}
	for (size_t i = 0; i < SQL_TABLE_COUNT; i++)
		sqlite3_finalize(inserters[i].statement);
	return good && database_run(database, "COMMIT", error);
}
