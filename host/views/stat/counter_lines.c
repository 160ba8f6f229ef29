#include "host/views/stat/counter_lines.h"

#include <inttypes.h>

#include "host/base/json.h"
#include "host/base/strings.h"
#include "host/views/compare/changes.h"

static const struct column columns[] = {
	{.width = 10, .gap = 1},	       /* the end of the interval */
	{.left = true, .gap = 1},	       /* the target */
	{.width = 7, .left = true},	       /* the CPU or the cluster */
	{.width = 18, .gap = 1},	       /* the value */
	{.width = 2, .left = true, .gap = 1},  /* its unit */
	{.width = 28, .left = true, .gap = 1}, /* the event */
	{.width = 26, .left = true, .gap = 1}, /* a rate or ratio */
	{.left = true},			       /* how far to trust the value */
};

enum {
	PLACE_COLUMN = 2,
	UNIT_COLUMN = 4
};

static void add_value(struct buffer *out, const struct counter_line *line)
{
	if (line->missing) {
		buffer_add_text(out, "<not supported>");
	} else if (!line->counted) {
		buffer_add_text(out, "<not counted>");
	} else if (line->is_time || line->unit) {
		uint64_t thousandths =
			rounded(line->unit ? line->value * 1000 : line->value / MICROSECOND);

		text_add_grouped(out, thousandths / 1000);
		buffer_printf(out, ".%03" PRIu64, thousandths % 1000);
	} else {
		text_add_grouped(out, rounded(line->value));
	}
}

static void add_caveats(struct buffer *out, const struct counter_line *line)
{
	if (line->counted && line->runs > 1 && line->value > 0)
		buffer_printf(out, "+- %.2f%% ", 100 * line->deviation / line->value);
	if (line->counted && line->is_system_wide)
		buffer_add_text(out, "(whole system) ");
	if (line->only_cpus)
		buffer_printf(out, "(only on CPUs %s) ", line->only_cpus);
	if (line->counted && line->running < 1)
		buffer_printf(out, "(scaled: counted %.1f%% of the time) ", 100 * line->running);
}

void counter_line_text(struct buffer *out, const struct counter_line *line)
{
	const char *unit = line->unit ?: (line->is_time ? "ms" : "");
	struct column widened[ARRAY_SIZE(columns)];
	struct table table = TABLE(out, widened, 0);

	memcpy(widened, columns, sizeof(columns));
	widened[PLACE_COLUMN].width = MAX(columns[PLACE_COLUMN].width, line->cluster_width);
	widened[UNIT_COLUMN].width = MAX(columns[UNIT_COLUMN].width, line->unit_width);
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
	else if (line->cluster_width)
		table_text(&table, line->cluster ? line->cluster : "");
	else
		table_omit(&table);
	add_value(table_open_cell(&table), line);
	table_close_cell(&table);
	table_text(&table, line->counted ? unit : "");
	table_text(&table, line->event);
	table_text(&table, line->missing ? line->missing : line->remark);
	add_caveats(table_open_cell(&table), line);
	if (line->compared) {
		ADD_LITERAL(out, "change ");
		change_describe(out, line->change, line->is_time);
	}
	while (out->data[out->size - 1] == ' ')
		out->size--;
	table_end_row(&table);
}

static void add_json_value(struct buffer *out, const struct counter_line *line)
{
	if (!line->unit) {
		json_unsigned(out, "value", rounded(line->value));
		json_string(out, "unit", line->is_time ? "ns" : "count");
		return;
	}
	AUTO_FREE char *amount = format_text("%.15g", line->value);

	json_raw(out, "value", amount, strlen(amount));
	json_string(out, "unit", line->unit);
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
	json_optional_string(out, "cluster", line->cluster);
	json_optional_string(out, "only_cpus", line->only_cpus);
	if (line->is_system_wide)
		json_bool(out, "system_wide", true);
	json_optional_string(out, "missing", line->missing);
	if (line->counted) {
		add_json_value(out, line);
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
