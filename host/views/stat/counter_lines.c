#include "host/views/stat/counter_lines.h"

#include <inttypes.h>
#include <math.h>

#include "host/base/json.h"
#include "host/base/strings.h"
#include "host/base/text.h"

enum {
	VALUE_WIDTH = 18,
	EVENT_WIDTH = 28,
	REMARK_WIDTH = 26
};

static uint64_t rounded(double value)
{
	return value < (double)INT64_MAX ? (uint64_t)llround(value) : INT64_MAX;
}

static void add_padded(struct buffer *out, const char *text, size_t width)
{
	size_t length = strlen(text);

	text_add_printable(out, text, length);
	buffer_fill(out, ' ', 1 + width - MIN(length, width));
}

static void add_value(struct buffer *out, const struct counter_line *line)
{
	AUTO(buffer_free) struct buffer value = {0};

	if (line->missing) {
		buffer_add_text(&value, "<not supported>");
	} else if (!line->counted) {
		buffer_add_text(&value, "<not counted>");
	} else if (line->is_time) {
		uint64_t microseconds = rounded(line->value / MICROSECOND);

		text_add_grouped(&value, microseconds / 1000);
		buffer_printf(&value, ".%03" PRIu64, microseconds % 1000);
	} else {
		text_add_grouped(&value, rounded(line->value));
	}
	buffer_printf(out, "%*s %s ", VALUE_WIDTH, buffer_text(&value),
		      line->counted && line->is_time ? "ms" : "  ");
}

void counter_line_text(struct buffer *out, const struct counter_line *line)
{
	if (line->timed)
		buffer_printf(out, "%10.3f ", (double)line->time / SECOND);
	if (line->labelled)
		add_padded(out, line->target, 0);
	if (line->cpu >= 0)
		buffer_printf(out, "CPU%-4d", line->cpu);
	add_value(out, line);
	add_padded(out, line->event, EVENT_WIDTH);
	add_padded(out, line->missing ? line->missing : line->remark, REMARK_WIDTH);
	if (line->counted && line->runs > 1 && line->value > 0)
		buffer_printf(out, "+- %.2f%% ", 100 * line->deviation / line->value);
	if (line->counted && line->running < 1)
		buffer_printf(out, "(scaled: counted %.1f%% of the time)", 100 * line->running);
	while (out->data[out->size - 1] == ' ')
		out->size--;
	buffer_add_char(out, '\n');
}

void counter_line_json(struct buffer *out, const struct counter_line *line)
{
	buffer_printf(out, "{\"type\":\"%s\"", line->timed ? "interval" : "total");
	ADD_STRING(out, "target", line->target);
	ADD_STRING(out, "event", line->event);
	if (line->timed)
		buffer_printf(out, ",\"time\":%" PRIu64, line->time);
	if (line->cpu >= 0)
		buffer_printf(out, ",\"cpu\":%d", line->cpu);
	if (line->missing)
		ADD_STRING(out, "missing", line->missing);
	if (line->counted)
		buffer_printf(out,
			      ",\"value\":%" PRIu64 ",\"unit\":\"%s\",\"raw\":%" PRIu64
			      ",\"scaled\":%s",
			      rounded(line->value), line->is_time ? "ns" : "count", line->raw,
			      line->running < 1 ? "true" : "false");
	if (!line->missing)
		buffer_printf(out, ",\"running\":%.6g", line->running);
	if (line->counted && line->runs > 1)
		buffer_printf(out, ",\"runs\":%u,\"stddev\":%.6g", line->runs, line->deviation);
	buffer_add_text(out, "}\n");
}
