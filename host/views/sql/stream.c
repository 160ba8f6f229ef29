#include "host/views/sql/stream.h"

#include "host/views/sql/groups.h"

/*
 * A plan's text is this mark, by which it is found in the query's plan. To have the rows sorted,
 * a letter follows for each column that is read: 'a' plus its position, or 'A' if it descends.
 */
#define PLAN_MARK "tracewire-scan:"

struct virtual_table {
	sqlite3_vtab base;
	struct stream_tables *tables;
	enum sql_table_id id;
};

struct scan {
	sqlite3_vtab_cursor base;
	const struct sql_table *table;
	struct rows *rows;
	bool ended;
	sqlite3_int64 row_number;
	/* Only if the rows are sorted. */
	struct groups groups;
	size_t key_at[SQL_MAX_COLUMNS]; /* by a column's position */
	const struct group *group;
	uint64_t repeats_left;
};

static int connect_table(sqlite3 *database, void *tables, int count, const char *const *words,
			 sqlite3_vtab **result, char **message)
{
	AUTO(buffer_free) struct buffer definition = {0};
	struct virtual_table table = {.tables = tables};

	(void)count;
	(void)message;
	while (strcmp(sql_tables[table.id].name, words[0]) != 0)
		table.id++;
	database_add_definition(&definition, &sql_tables[table.id]);
	int status = sqlite3_declare_vtab(database, buffer_text(&definition));

	if (status == SQLITE_OK)
		*result = duplicate(&table, sizeof(table));
	return status;
}

static int disconnect_table(sqlite3_vtab *table)
{
	free(table);
	return SQLITE_OK;
}

/* Fills in the plan's letters. False if counting distinct rows would not sort them. */
static bool plan_sorting(const struct sql_table *table, const sqlite3_index_info *plan,
			 char *letters)
{
	uint64_t left = plan->colUsed;

	for (int i = 0; i < plan->nOrderBy; i++) {
		int position = plan->aOrderBy[i].iColumn;

		if (position < 0 || !sql_column_at(table, (size_t)position)->repeats)
			return false;
		if (left >> position & 1)
			*letters++ = (char)((plan->aOrderBy[i].desc ? 'A' : 'a') + position);
		left &= ~(UINT64_C(1) << position);
	}
	for (size_t position = 0; position < SQL_MAX_COLUMNS; position++) {
		if (!(left >> position & 1))
			continue;
		if (!sql_column_at(table, position)->repeats)
			return false;
		*letters++ = (char)('a' + position);
	}
	return plan->nOrderBy > 0;
}

static int plan_scan(sqlite3_vtab *base, sqlite3_index_info *plan)
{
	struct virtual_table *table = (struct virtual_table *)base;
	char letters[SQL_MAX_COLUMNS + 1] = "";

	query_needs_add(&table->tables->needs, table->id, plan);
	plan->orderByConsumed = plan_sorting(&sql_tables[table->id], plan, letters);
	plan->idxStr = sqlite3_mprintf(PLAN_MARK "%s", plan->orderByConsumed ? letters : "");
	plan->needToFreeIdxStr = true;
	plan->estimatedCost = (double)(plan->estimatedRows = 1000000);
	return plan->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_scan(sqlite3_vtab *base, sqlite3_vtab_cursor **result)
{
	struct scan scan = {.table = &sql_tables[((struct virtual_table *)base)->id]};

	*result = duplicate(&scan, sizeof(scan));
	return SQLITE_OK;
}

static int close_scan(sqlite3_vtab_cursor *base)
{
	groups_free(&((struct scan *)base)->groups);
	free(base);
	return SQLITE_OK;
}

static int refuse(sqlite3_vtab_cursor *base, const char *reason)
{
	base->pVtab->zErrMsg =
		sqlite3_mprintf("%s; run it on the result of `export --to sqlite`", reason);
	return SQLITE_ERROR;
}

static int next_row(sqlite3_vtab_cursor *base)
{
	struct scan *scan = (struct scan *)base;
	const struct groups *groups = &scan->groups;
	enum sql_table_id table;

	scan->row_number++;
	if (!groups->key_count) {
		scan->ended = !rows_next(scan->rows, &table);
	} else if (scan->repeats_left) {
		scan->repeats_left--;
	} else {
		size_t next = scan->group ? (size_t)(scan->group - groups->sorted.items) + 1 : 0;

		scan->ended = next == groups->sorted.count;
		scan->group = scan->ended ? NULL : &groups->sorted.items[next];
		scan->repeats_left = scan->ended ? 0 : scan->group->count - 1;
	}
	return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *base, int number, const char *plan, int count,
		      sqlite3_value **arguments)
{
	struct scan *scan = (struct scan *)base;
	struct groups *groups = &scan->groups;

	(void)number;
	(void)count;
	(void)arguments;
	scan->rows = TAKE(((struct virtual_table *)base->pVtab)->tables->rows);
	if (!scan->rows)
		return refuse(base, "it reads the recording twice");
	for (const char *letter = plan + strlen(PLAN_MARK); *letter; letter++) {
		bool descending = *letter < 'a';
		int position = *letter - (descending ? 'A' : 'a');

		scan->key_at[position] = groups->key_count;
		groups->keys[groups->key_count++] =
			(struct group_key){scan->table->columns[position], descending};
	}
	if (groups->key_count)
		groups_gather(groups, scan->rows);
	return next_row(base);
}

static int has_ended(sqlite3_vtab_cursor *base)
{
	return ((struct scan *)base)->ended;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int position)
{
	const struct scan *scan = (struct scan *)base;
	enum sql_column_id column = scan->table->columns[position];
	struct sql_value value = scan->group ? scan->group->values[scan->key_at[position]]
					     : rows_value(scan->rows, column);

	/* Without a length, SQLite knows of the NUL, and need not copy the text to add one. */
	if (value.type == SQL_IS_TEXT && sql_columns[column].repeats)
		sqlite3_result_text(result, value.text, -1, SQLITE_STATIC);
	else if (value.type == SQL_IS_TEXT)
		sqlite3_result_text(result, value.text, (int)value.size, SQLITE_TRANSIENT);
	else if (value.type == SQL_IS_INTEGER)
		sqlite3_result_int64(result, value.integer);
	return SQLITE_OK;
}

static int give_row_number(sqlite3_vtab_cursor *base, sqlite3_int64 *number)
{
	const struct scan *scan = (struct scan *)base;

	*number = scan->row_number;
	return scan->group ? refuse(base, "these rows have no rowid") : SQLITE_OK;
}

static const sqlite3_module module = {
	.xConnect = connect_table,
	.xDisconnect = disconnect_table,
	.xBestIndex = plan_scan,
	.xOpen = open_scan,
	.xClose = close_scan,
	.xFilter = start_scan,
	.xNext = next_row,
	.xEof = has_ended,
	.xColumn = give_column,
	.xRowid = give_row_number,
};

bool stream_tables_create(struct stream_tables *tables, sqlite3 *database, struct error *error)
{
	for (size_t i = 0; i < SQL_TABLE_COUNT; i++) {
		if (sqlite3_create_module(database, sql_tables[i].name, &module, tables) !=
		    SQLITE_OK)
			return database_fail(database, error);
	}
	return true;
}

/*
 * The scan must be the plan's first step, inside nothing but subqueries that run once. The plan's
 * wording is not promised, so whatever is not recognised counts against it.
 */
bool stream_tables_suffice(sqlite3 *database, const char *query)
{
	AUTO_FREE char *explain = format_text("EXPLAIN QUERY PLAN %s", query);
	AUTO_STATEMENT sqlite3_stmt *plan = NULL;
	int enclosing = 0;
	bool found = false;

	if (sqlite3_prepare_v2(database, explain, -1, &plan, NULL) != SQLITE_OK)
		return false;
	while (sqlite3_step(plan) == SQLITE_ROW) {
		const char *step = (const char *)sqlite3_column_text(plan, 3) ?: "";
		bool is_scan = strstr(step, PLAN_MARK);
		bool runs_once =
			starts_with(step, "CO-ROUTINE") || starts_with(step, "MATERIALIZE");

		if (found ? is_scan
			  : sqlite3_column_int(plan, 1) != enclosing || !(is_scan || runs_once))
			return false;
		found |= is_scan;
		enclosing = sqlite3_column_int(plan, 0);
	}
	return found;
}
