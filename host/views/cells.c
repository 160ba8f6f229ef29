#include "host/views/cells.h"

#include "host/base/text.h"

void cell_duration(struct buffer *out, uint64_t nanoseconds)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	double value = (double)nanoseconds;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	int decimals = unit ? (value < 99.95) + (value < 9.995) : 0;

	buffer_printf(out, "%.*f %s", decimals, value, units[unit]);
}

void cell_time(struct buffer *out, uint64_t nanoseconds)
{
	nanoseconds += MICROSECOND / 2;
	text_add_unsigned(out, nanoseconds / SECOND);
	size_t point = out->size;

	/* A leading 1, where the point then goes, keeps the fraction's zeros. */
	text_add_unsigned(out, (SECOND + nanoseconds % SECOND) / MICROSECOND);
	out->data[point] = '.';
}

size_t cell_padding(const struct buffer *out, size_t start, size_t width)
{
	for (size_t at = start; width && at < out->size; at++)
		width -= (out->data[at] & 0xc0) != 0x80;
	return width;
}
