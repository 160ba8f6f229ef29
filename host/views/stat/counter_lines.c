#include "host/views/stat/counter_lines.h"

#include <inttypes.h>

#include "host/base/json.h"
#include "host/base/strings.h"
#include "host/views/compare/changes.h"

static const struct column columns[] = {
	{.width = 10, .gap = 1},	       /* the end of the interval */
	{.left = true, .gap = 1},	       /* the target */
	{.width = 7, .left = true},	       /* the CPU */
	{.width = 18, .gap = 1},	       /* the value */
	{.width = 2, .gap = 1},		       /* its unit */
	{.width = 28, .left = true, .gap = 1}, /* the event */
	{.width = 26, .left = true, .gap = 1}, /* a rate or ratio */
	{.left = true},			       /* how far to trust the value */
};

static void add_value(struct buffer *out, const struct counter_line *line)
{
	if (line->missing) {
		buffer_add_text(out, "<not supported>");
	} else if (!line->counted) {
		buffer_add_text(out, "<not counted>");
	} else if (line->is_time) {
		uint64_t microseconds = rounded(line->value / MICROSECOND);

		text_add_grouped(out, microseconds / 1000);
		buffer_printf(out, ".%03" PRIu64, microseconds % 1000);
	} else {
		text_add_grouped(out, rounded(line->value));
	}
}

void counter_line_text(struct buffer *out, const struct counter_line *line)
{
	struct table table = TABLE(out, columns, 0);

	if (line->timed)
		table_printf(&table, "%.3f", (double)line->time / SECOND);
	else
		table_omit(&table);
	if (line->labelled)
		table_text(&table, line->target);
	else
		table_omit(&table);
	if (line->cpu >= 0)
		table_printf(&table, "CPU%d", line->cpu);
	else
		table_omit(&table);
	add_value(table_open_cell(&table), line);
	table_close_cell(&table);
	table_text(&table, line->counted && line->is_time ? "ms" : "");
	table_text(&table, line->event);
	table_text(&table, line->missing ? line->missing : line->remark);
	table_open_cell(&table);
	if (line->counted && line->runs > 1 && line->value > 0)
		buffer_printf(out, "+- %.2f%% ", 100 * line->deviation / line->value);
	if (line->counted && line->running < 1)
		buffer_printf(out, "(scaled: counted %.1f%% of the time) ", 100 * line->running);
	if (line->compared) {
		ADD_LITERAL(out, "change ");
		change_describe(out, line->change, line->is_time);
	}
	while (out->data[out->size - 1] == ' ')
		out->size--;
	table_end_row(&table);
}

void counter_line_json(struct buffer *out, const struct counter_line *line)
{
	json_open_line(out, line->timed ? "interval" : "total");
	json_string(out, "target", line->target);
	json_string(out, "event", line->event);
	if (line->timed)
		json_unsigned(out, "time", line->time);
	if (line->cpu >= 0)
		json_signed(out, "cpu", line->cpu);
	json_optional_string(out, "missing", line->missing);
	if (line->counted) {
		json_unsigned(out, "value", rounded(line->value));
		json_string(out, "unit", line->is_time ? "ns" : "count");
		json_unsigned(out, "raw", line->raw);
		json_bool(out, "scaled", line->running < 1);
	}
	if (!line->missing)
		json_real(out, "running", line->running);
	if (line->counted && line->runs > 1) {
		json_unsigned(out, "runs", line->runs);
		json_real(out, "stddev", line->deviation);
	}
	if (line->compared)
		json_change(out, "change", line->change);
	json_close_line(out);
}
