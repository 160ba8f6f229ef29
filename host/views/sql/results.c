#include "host/views/sql/results.h"

#include <math.h>
#include <stdio.h>

#include "host/base/json.h"
#include "host/base/map.h"
#include "host/base/strings.h"
#include "host/views/table.h"

enum {
	/* A table's first rows decide its layout, so that the rest need not be kept. */
	MEASURED_ROWS = 1000,
	WIDEST_PADDED_CELL = 60,
	COLUMN_GAP = 2
};

struct results {
	sqlite3_stmt *statement;
	int count; /* of columns */
	struct output *output;
	struct interner names;
	struct column *columns;
	struct buffer cell;
	struct buffer held; /* the table's cells that are not printed yet, each with a NUL */
	size_t row_count;
};

/* With as few digits as give the same number back. */
static void add_real(struct buffer *out, double value)
{
	char text[32];

	for (int digits = 15; digits <= 17; digits++) {
		(void)snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	buffer_add_text(out, text);
	if (!strpbrk(text, ".ei"))
		ADD_LITERAL(out, ".0");
}

static struct bytes column_bytes(sqlite3_stmt *statement, int column)
{
	const uint8_t *data = sqlite3_column_blob(statement, column);

	return (struct bytes){data, (size_t)sqlite3_column_bytes(statement, column)};
}

/* Printable, with a blob in hexadecimal and nothing for NULL. */
static void add_plain(struct buffer *out, sqlite3_stmt *statement, int column, int type)
{
	if (type == SQLITE_INTEGER)
		return text_add_signed(out, sqlite3_column_int64(statement, column));
	if (type == SQLITE_FLOAT)
		return add_real(out, sqlite3_column_double(statement, column));
	struct bytes bytes = column_bytes(statement, column);

	if (type == SQLITE_TEXT)
		return text_add_printable(out, (const char *)bytes.data, bytes.size);
	for (size_t i = 0; i < bytes.size; i++)
		buffer_printf(out, "%02x", bytes.data[i]);
}

static void add_json_row(struct results *results, struct buffer *out)
{
	sqlite3_stmt *statement = results->statement;

	json_open_object(out, NULL);
	for (int i = 0; i < results->count; i++) {
		int type = sqlite3_column_type(statement, i);

		json_key(out, results->columns[i].heading);
		if (type == SQLITE_TEXT) {
			struct bytes text = column_bytes(statement, i);

			json_text(out, NULL, text.data, text.size);
			continue;
		}
		results->cell.size = 0;
		if (type == SQLITE_NULL ||
		    (type == SQLITE_FLOAT && !isfinite(sqlite3_column_double(statement, i))))
			ADD_LITERAL(&results->cell, "null");
		else
			add_plain(&results->cell, statement, i, type);
		if (type == SQLITE_BLOB)
			json_string(out, NULL, buffer_text(&results->cell));
		else
			json_raw(out, NULL, results->cell.data, results->cell.size);
	}
	json_close_line(out);
}

/* Whether a spreadsheet could take it for a formula. Some also accept the full-width signs. */
static bool looks_like_formula(const char *text)
{
	static const char *const signs[] = {"=",      "+",	"-",	  "@",
					    "\uff1d", "\uff0b", "\uff0d", "\uff20"};

	text += strspn(text, " \"");
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (starts_with(text, signs[i]))
			return true;
	}
	return false;
}

/* For printable text. Where a spreadsheet's separator is the semicolon, a cell starts after each.
 */
static void add_csv_text(struct buffer *out, const char *text)
{
	bool quoted = !*text || strpbrk(text, ",\"; ");

	buffer_fill(out, '"', quoted);
	for (bool starts_cell = true; *text;) {
		size_t plain = strcspn(text, "\";");
		char last = text[plain];

		buffer_fill(out, '\'', starts_cell && looks_like_formula(text));
		plain += last != '\0';
		buffer_add(out, text, plain);
		buffer_fill(out, '"', last == '"');
		starts_cell = last == ';';
		text += plain;
	}
	buffer_fill(out, '"', quoted);
}

static void add_csv_headings(struct results *results, struct buffer *out)
{
	for (int i = 0; i < results->count; i++) {
		results->cell.size = 0;
		text_add_printable_string(&results->cell, results->columns[i].heading);
		add_csv_text(out, buffer_text(&results->cell));
		buffer_add_char(out, i + 1 < results->count ? ',' : '\n');
	}
}

static void add_csv_row(struct results *results, struct buffer *out)
{
	for (int i = 0; i < results->count; i++) {
		int type = sqlite3_column_type(results->statement, i);

		results->cell.size = 0;
		add_plain(type == SQLITE_TEXT ? &results->cell : out, results->statement, i, type);
		if (type == SQLITE_TEXT)
			add_csv_text(out, buffer_text(&results->cell));
		buffer_add_char(out, i + 1 < results->count ? ',' : '\n');
	}
}

/* Widens the column for the text from `start` on. */
static void make_room(struct column *column, const struct buffer *text, size_t start)
{
	size_t width = WIDEST_PADDED_CELL - cell_padding(text, start, WIDEST_PADDED_CELL);

	column->width = MAX(column->width, (unsigned)width);
}

static void print_held_rows(struct results *results)
{
	struct table table = {.out = &results->output->buffer,
			      .columns = results->columns,
			      .column_count = (size_t)results->count};

	if (results->row_count <= MEASURED_ROWS)
		table_print_headings(&table, results->output->colour, STYLE_BOLD);
	names_for_each(cell, &results->held) {
		buffer_add_text(table_open_cell(&table), cell);
		table_close_cell(&table);
		if (table.next_column == table.column_count)
			table_end_row(&table);
	}
	results->held.size = 0;
}

static void add_table_row(struct results *results)
{
	struct buffer *held = &results->held;

	for (int i = 0; i < results->count; i++) {
		int type = sqlite3_column_type(results->statement, i);
		size_t start = held->size;

		if (type == SQLITE_NULL)
			buffer_add_char(held, '-');
		add_plain(held, results->statement, i, type);
		if (results->row_count <= MEASURED_ROWS) {
			make_room(&results->columns[i], held, start);
			results->columns[i].left |= type == SQLITE_TEXT || type == SQLITE_BLOB;
		}
		buffer_add_char(held, '\0');
	}
	if (results->row_count >= MEASURED_ROWS)
		print_held_rows(results);
}

/* A name that repeats gets a number, as in "tid:1", since a JSON object would keep only one. */
static void name_columns(struct results *results)
{
	for (int i = 0; i < results->count; i++) {
		const char *name = sqlite3_column_name(results->statement, i) ?: "";
		struct buffer *text = &results->cell;

		for (int copy = 0; results->names.count == (uint32_t)i; copy++) {
			text->size = 0;
			buffer_add_text(text, name);
			if (copy)
				buffer_printf(text, ":%d", copy);
			results->columns[i].heading =
				intern(&results->names, text->data, text->size);
		}
		results->columns[i].gap = COLUMN_GAP;
		make_room(&results->columns[i], text, 0);
	}
}

static void free_results(struct results *results)
{
	interner_free(&results->names);
	free(results->columns);
	buffer_free(&results->cell);
	buffer_free(&results->held);
}

bool results_print(sqlite3_stmt *statement, enum results_format format, struct output *output,
		   struct error *error)
{
	AUTO(free_results)
	struct results results = {statement, sqlite3_column_count(statement), .output = output};
	int status = sqlite3_step(statement);

	if (status != SQLITE_ROW && status != SQLITE_DONE)
		return database_fail(sqlite3_db_handle(statement), error);
	results.columns = allocate((size_t)results.count, sizeof(struct column));
	name_columns(&results);
	if (format == RESULTS_CSV)
		add_csv_headings(&results, &output->buffer);
	for (; status == SQLITE_ROW; status = sqlite3_step(statement)) {
		results.row_count++;
		if (format == RESULTS_TEXT)
			add_table_row(&results);
		else
			(format == RESULTS_CSV ? add_csv_row : add_json_row)(&results,
									     &output->buffer);
		if (!output_pace(output))
			return true;
	}
	if (format == RESULTS_TEXT && results.row_count < MEASURED_ROWS)
		print_held_rows(&results);
	return status == SQLITE_DONE || database_fail(sqlite3_db_handle(statement), error);
}
