#include "host/views/graph/columns.h"

#include <inttypes.h>

#include "host/base/text.h"
#include "host/views/cells.h"

#define DURATION_UNIT " us"
#define BLANK_DURATION "              | "

enum {
	TASK_WIDTH = 23,
	TARGET_WIDTH = 12,
	DURATION_DIGITS = 6, /* before the point */
	/* From the end of the columns. */
	DURATION_POINT = sizeof(".000" DURATION_UNIT " | ") - 1,
};

void graph_columns_add_heading(struct buffer *out)
{
	buffer_printf(out, "#%11s %-5s %-*s%13s | %s\n", "TIME", "CPU", TASK_WIDTH, "TASK",
		      "DURATION", "CALLS");
}

static void add_padded(struct buffer *out, size_t width, const char *text)
{
	size_t start = out->size;

	text_add_printable_string(out, text);
	buffer_fill(out, ' ', cell_padding(out, start, width));
}

static void make_text(struct graph_columns *columns)
{
	const struct call_tree *tree = columns->tree;
	struct buffer *text = &columns->text;
	AUTO_FREE char *task = format_text("%s-%d", tree->tid ? tree->comm : "<idle>", tree->tid);

	text->size = 0;
	buffer_printf(text, "%5" PRIu64 ".", columns->second);
	columns->fraction_at = text->size;
	buffer_printf(text, columns->cpu < 0 ? "000000 [---] " : "000000 [%03d] ", columns->cpu);
	if (columns->name_target) {
		add_padded(text, TARGET_WIDTH, tree->target->name);
		buffer_add_char(text, ' ');
	}
	add_padded(text, TASK_WIDTH, tree->tid < 0 ? "" : task);
	buffer_add_text(text, BLANK_DURATION);
}

static inline void store_three_digits(char *to, unsigned value)
{
	to[0] = (char)('0' + value / 100);
	to[1] = (char)('0' + value / 10 % 10);
	to[2] = (char)('0' + value % 10);
}

/* Microseconds to the nanosecond, as the kernel gives them. From a second on, the column widens. */
static inline void add_duration(struct buffer *out, uint64_t duration)
{
	uint64_t micros = duration / MICROSECOND;

	if (duration >= SECOND) {
		out->size -= DURATION_POINT + DURATION_DIGITS;
		buffer_printf(out, "%" PRIu64 ".%03u" DURATION_UNIT " | ", micros,
			      (unsigned)(duration % MICROSECOND));
		return;
	}
	char *point = out->data + out->size - DURATION_POINT;

	*point = '.';
	store_three_digits(point + 1, (unsigned)(duration % MICROSECOND));
	memcpy(point + sizeof("000"), DURATION_UNIT, sizeof(DURATION_UNIT) - 1);
	do
		*--point = (char)('0' + micros % 10);
	while (micros /= 10);
}

void graph_columns_add(struct graph_columns *columns, struct buffer *out, uint64_t time, int cpu,
		       uint64_t duration, int indent)
{
	/* Rounded as `report` rounds. */
	uint64_t micros = (time + MICROSECOND / 2) / MICROSECOND, second = micros / 1000000;
	unsigned fraction = (unsigned)(micros % 1000000);

	if (second != columns->second || cpu != columns->cpu || !columns->text.size) {
		columns->second = second;
		columns->cpu = cpu;
		make_text(columns);
	}
	char *line = buffer_room(out, columns->text.size);

	memcpy(line, columns->text.data, columns->text.size);
	out->size += columns->text.size;
	store_three_digits(line + columns->fraction_at, fraction / 1000);
	store_three_digits(line + columns->fraction_at + 3, fraction % 1000);
	if (duration != NO_DURATION)
		add_duration(out, duration);
	buffer_fill(out, ' ', 2 * (size_t)indent);
}
