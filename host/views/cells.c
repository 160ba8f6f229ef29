#include "host/views/cells.h"

#include <inttypes.h>

#include "host/base/text.h"

void cell_duration(struct buffer *out, int width, uint64_t nanoseconds)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	double value = (double)nanoseconds;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	int decimals = unit ? (value < 99.95) + (value < 9.995) : 0;

	buffer_printf(out, "%*.*f %-*s", MAX(width - 3, 0), decimals, value, width ? 2 : 0,
		      units[unit]);
}

void cell_time(struct buffer *out, int width, uint64_t nanoseconds)
{
	nanoseconds += MICROSECOND / 2;
	buffer_printf(out, "%*" PRIu64 ".%06" PRIu64, MAX(width - 7, 0), nanoseconds / SECOND,
		      nanoseconds % SECOND / MICROSECOND);
}

void cell_count(struct buffer *out, int width, uint64_t count)
{
	buffer_printf(out, "%*" PRIu64, width, count);
}

void cell_text(struct buffer *out, int width, const char *text)
{
	size_t start = out->size;

	text_add_printable_string(out, text);
	for (size_t at = start; width > 0 && at < out->size; at++)
		width -= (out->data[at] & 0xc0) != 0x80;
	buffer_fill(out, ' ', (size_t)MAX(width, 0));
}

void print_styled_line(struct output *output, enum style style, const char *line)
{
	style_add(&output->buffer, output->colour, style);
	buffer_add_text(&output->buffer, line);
	style_add(&output->buffer, output->colour, STYLE_PLAIN);
	buffer_add_char(&output->buffer, '\n');
}
