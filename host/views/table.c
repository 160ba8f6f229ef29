#include "host/views/table.h"

#include <stdarg.h>

#include "host/base/text.h"

struct buffer *table_open_cell(struct table *table)
{
	buffer_fill(table->out, ' ', table->next_column ? table->spaces_due : table->indent);
	table->cell_start = table->out->size;
	return table->out;
}

void table_close_cell(struct table *table)
{
	const struct column *column = &table->columns[table->next_column++];
	struct buffer *out = table->out;
	size_t size = out->size - table->cell_start;
	size_t padding = cell_padding(out, table->cell_start, column->width);

	table->spaces_due = column->gap + (column->left ? padding : 0);
	if (column->left || !padding)
		return;
	char *cell = buffer_room(out, padding) - size;

	memmove(cell + padding, cell, size);
	memset(cell, ' ', padding);
	out->size += padding;
}

void table_omit(struct table *table)
{
	if (!table->next_column++)
		table->spaces_due = table->indent;
}

void table_end_row(struct table *table)
{
	buffer_add_char(table->out, '\n');
	table->next_column = 0;
}

void table_text(struct table *table, const char *text)
{
	text_add_printable_string(table_open_cell(table), text);
	table_close_cell(table);
}

void table_printf(struct table *table, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(table_open_cell(table), format, arguments);
	va_end(arguments);
	table_close_cell(table);
}

void table_count(struct table *table, uint64_t count)
{
	text_add_unsigned(table_open_cell(table), count);
	table_close_cell(table);
}

void table_duration(struct table *table, uint64_t nanoseconds)
{
	struct buffer *out = table_open_cell(table);

	cell_duration(out, nanoseconds);
	/* Lines "s" up with the units of two letters. */
	if (out->data[out->size - 2] == ' ')
		buffer_add_char(out, ' ');
	table_close_cell(table);
}

void table_percent(struct table *table, uint64_t part, uint64_t whole)
{
	table_printf(table, "%.1f%%", percent_of(part, whole));
}

void table_add_headings(struct table *table)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (table->columns[i].heading)
			table_text(table, table->columns[i].heading);
		else
			table_omit(table);
	}
}

void table_print_headings(struct table *table, bool colour, enum style style)
{
	style_add(table->out, colour, style);
	table_add_headings(table);
	style_add(table->out, colour, STYLE_PLAIN);
	table_end_row(table);
}
