#include "host/views/sql/sql.h"

#include "host/base/suggest.h"
#include "host/base/text.h"
#include "host/views/sql/stream.h"

/* SQLite counts these as reading, since they leave the database at hand alone. */
static int refuse_other_files(void *context, int action, const char *first, const char *second,
			      const char *schema, const char *view)
{
	(void)context;
	(void)first;
	(void)second;
	(void)schema;
	(void)view;
	return action == SQLITE_ATTACH ? SQLITE_DENY : SQLITE_OK;
}

static bool refuse_writing(struct error *error)
{
	return fail_usage(error, "sql runs one query that only reads; for more, make a database "
				 "with `tracewire export --to sqlite`");
}

static bool refuse_query(sqlite3 *database, struct error *error)
{
	const char *message = sqlite3_errmsg(database);

	if (sqlite3_errcode(database) == SQLITE_AUTH || strstr(message, "may not be modified"))
		return refuse_writing(error);
	if (starts_with(message, "no such table") || starts_with(message, "no such column"))
		return fail_usage(error, "%s; `tracewire sql --help` lists them", message);
	return fail_usage(error, "in the query: %s", message);
}

static sqlite3_stmt *prepare(sqlite3 *database, const char *query, struct error *error)
{
	AUTO_STATEMENT sqlite3_stmt *statement = NULL;
	AUTO_STATEMENT sqlite3_stmt *second = NULL;
	const char *rest;

	sqlite3_set_authorizer(database, refuse_other_files, NULL);
	if (sqlite3_prepare_v2(database, query, -1, &statement, &rest) != SQLITE_OK)
		refuse_query(database, error);
	else if (!statement)
		fail_usage(error, "the query is empty");
	else if (!sqlite3_stmt_readonly(statement) || !sqlite3_column_count(statement) ||
		 sqlite3_prepare_v2(database, rest, -1, &second, NULL) != SQLITE_OK || second)
		refuse_writing(error);
	else if (sqlite3_bind_parameter_count(statement))
		fail_usage(error, "nothing sets the query's parameter %s; put text in 'quotes'",
			   sqlite3_bind_parameter_name(statement, 1) ?: "?");
	else
		return TAKE(statement);
	return NULL;
}

static bool create_indexes(sqlite3 *database, const struct query_needs *needs, struct error *error)
{
	vector_for_each(index, &needs->indexes) {
		AUTO_FREE char *sql = format_text("CREATE INDEX \"%s\" ON %s", *index, *index);

		if (!database_run(database, sql, error))
			return false;
	}
	return !needs->indexes.count || database_run(database, "ANALYZE", error);
}

static bool run_on_copy(const struct stream_tables *tables, const struct sql_options *options,
			struct output *output, struct error *error)
{
	AUTO_DATABASE sqlite3 *database = database_open("", error);

	if (!database || !database_fill(database, tables->rows, tables->needs.tables, error) ||
	    !create_indexes(database, &tables->needs, error))
		return false;
	AUTO_STATEMENT sqlite3_stmt *statement = prepare(database, options->query, error);

	return statement && results_print(statement, options->format, output, error);
}

/* Selectors take an event's name without its system, so a query is likely to try that too. */
static void warn_of_unknown_event(const struct analysis *analysis, const char *name)
{
	struct suggestion suggestion = {.typed = name};
	const char *whole_name = NULL;
	size_t count;
	struct target *const *targets = timeline_targets(analysis->timeline, &count);

	for (size_t i = 0; i < count; i++) {
		vector_for_each(event, &targets[i]->events) {
			const char *own = (*event)->name, *colon = strchr(own, ':');

			if (strcmp(own, name) == 0)
				return;
			if (strcasecmp(colon ? colon + 1 : own, name) == 0 ||
			    strcasecmp((*event)->alias ?: own, name) == 0)
				whole_name = own;
			suggestion_offer(&suggestion, own);
		}
	}
	if (whole_name || suggestion.best)
		warn_user("no event is named '%s'; did you mean '%s'?", name,
			  whole_name ?: suggestion.best);
}

static void explain_missing_rows(const struct analysis *analysis, const struct rows *rows,
				 const struct query_needs *needs)
{
	unsigned empty = selection_narrows(analysis->selection) ? 0 : rows_empty_tables(rows);

	for (size_t i = 0; !analysis->failed && i < SQL_TABLE_COUNT; i++) {
		if (empty >> i & 1 && sql_tables[i].recorded_with)
			warn_user("%s has no %s; record with %s", analysis->input_name,
				  sql_tables[i].name, sql_tables[i].recorded_with);
		vector_for_each(event, &needs->tables[i].events)
			warn_of_unknown_event(analysis, *event);
	}
}

static bool answer(struct analysis *analysis, const struct sql_options *options,
		   struct stream_tables *tables, struct error *error)
{
	AUTO_DATABASE sqlite3 *database = database_open("", error);

	if (!database || !stream_tables_create(tables, database, error))
		return false;
	AUTO_STATEMENT sqlite3_stmt *statement = prepare(database, options->query, error);

	if (!statement)
		return false;
	struct rows *rows = tables->rows =
		rows_attach(analysis, query_needs_tables(&tables->needs), tables->needs.stacks);
	bool good = stream_tables_suffice(database, options->query)
			    ? results_print(statement, options->format, analysis->output, error)
			    : run_on_copy(tables, options, analysis->output, error);

	if (good)
		explain_missing_rows(analysis, rows, &tables->needs);
	return good;
}

bool sql_view(struct analysis *analysis, void *settings, struct error *error)
{
	struct stream_tables tables = {0};
	bool good = answer(analysis, settings, &tables, error);

	query_needs_free(&tables.needs);
	return good;
}
