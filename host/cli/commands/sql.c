/* `tracewire sql`: answers an SQL query on a recording. */
#include "host/views/sql/sql.h"

#include "host/cli/command.h"
#include "host/cli/view_run.h"

enum {
	TABLE_NAME_WIDTH = 10
};

static bool option_format(void *setting, const char *value, struct error *error)
{
	static const char *const formats[] = {
		[RESULTS_TEXT] = "text", [RESULTS_JSONL] = "jsonl", [RESULTS_CSV] = "csv", NULL};

	return option_choice(value, formats, setting, error);
}

static const struct option_row rows[] = {
	{"format", 0, "FORMAT", "text (the default), jsonl or csv", option_format,
	 offsetof(struct sql_options, format)},
	{0},
};

static const char *describe(struct buffer *out)
{
	buffer_add_text(out, "Answers a query in SQLite's SQL. Times are nanoseconds, and `fields` "
			     "is JSON.\n\nTables:\n");
	for (const struct sql_table *table = sql_tables; table < sql_tables + SQL_TABLE_COUNT;
	     table++) {
		buffer_printf(out, "  %-*s", TABLE_NAME_WIDTH - 1, table->name);
		for (size_t i = 0; i < sql_column_count(table); i++)
			buffer_printf(out, " %s", sql_column_at(table, i)->name);
		buffer_add_char(out, '\n');
	}
	return buffer_text(out);
}

/* Takes it off the front of the operands. */
static bool take_query(struct operands *operands, const char **query, struct error *error)
{
	if (!operands->count)
		return fail_usage(error, "sql needs a query; `tracewire sql --help` has examples");
	*query = operands->words[0] + byte_order_mark_size(operands->words[0]);
	operands->words++;
	operands->count--;
	return access(*query, F_OK) != 0 ||
	       fail_usage(error, "%s is a file; the query comes first: tracewire sql QUERY FILE",
			  *query);
}

static int run(int argc, char **argv, struct error *error)
{
	struct sql_options settings = {0};
	AUTO(view_options_free) struct view_options options = {0};
	AUTO(buffer_free) struct buffer description = {0};
	struct operands files;
	const struct usage usage = {
		.synopsis = "tracewire sql QUERY [FILE...] [OPTION...]",
		.description = describe(&description),
		.examples =
			"  tracewire sql 'SELECT event, count(*) FROM events GROUP BY event'\n"
			"  tracewire sql 'SELECT comm, sum(duration) FROM runs GROUP BY comm' --format csv\n"
			"  tracewire sql \"SELECT fields->>'next_comm' FROM events\" -e sched_switch\n",
		.tables =
			(const struct option_table[]){
				{"Output", rows, &settings},
				{"What to read", view_option_rows, &options},
				{"Where images are", image_option_rows, &options.images},
				{0}},
	};

	if (!options_parse(&usage, argc, argv, &files, error) ||
	    !take_query(&files, &settings.query, error))
		return exit_status_of(error);
	return view_run(&options, &files, sql_view, &settings, error);
}

const struct command command_sql = {"sql", "Answer an SQL query on a recording", run};
