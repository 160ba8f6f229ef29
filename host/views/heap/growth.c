#include "host/views/heap/growth.h"

#include <inttypes.h>

#include "host/base/json.h"
#include "host/views/table.h"

enum {
	BAR_WIDTH = 30
};

static const struct column columns[] = {
	{"FROM", .width = 14},	 {"ALLOCATIONS", .width = 13},	   {"HIGHEST", .width = 14},
	{"CHANGE", .width = 14}, {"BYTES", .width = 14, .gap = 2}, {NULL, .left = true},
};

void growth_print_text(struct output *output, const struct heap_summary *summary)
{
	const struct heap_levels *levels = &summary->levels;
	struct table table = TABLE(&output->buffer, columns, 0);
	uint64_t before = 0;

	if (!levels->count)
		return;
	buffer_add_char(table.out, '\n');
	table_print_headings(&table, output->colour, STYLE_DIM);
	for (size_t i = 0; i < levels->count; i++) {
		const struct heap_level *level = &levels->items[i];
		double share =
			percent_of(level->held.bytes, summary->totals[HEAP_PEAK].bytes) / 100;

		cell_time(table_open_cell(&table), levels->start + i * levels->step);
		table_close_cell(&table);
		table_count(&table, level->allocations);
		table_count(&table, level->highest);
		table_printf(&table, "%+" PRId64, (int64_t)(level->held.bytes - before));
		table_count(&table, level->held.bytes);
		if (share * BAR_WIDTH >= 1)
			buffer_fill(table_open_cell(&table), '#',
				    (size_t)(MIN(share, 1) * BAR_WIDTH));
		table_end_row(&table);
		before = level->held.bytes;
	}
}

void growth_print_jsonl(struct output *output, const struct heap_summary *summary)
{
	const struct heap_levels *levels = &summary->levels;
	struct buffer *out = &output->buffer;

	for (size_t i = 0; i < levels->count; i++) {
		json_open_line(out, "level");
		json_string(out, "target", summary->target->name);
		json_unsigned(out, "time", levels->start + i * levels->step);
		json_unsigned(out, "duration", levels->step);
		json_unsigned(out, "allocations", levels->items[i].allocations);
		json_unsigned(out, "highest", levels->items[i].highest);
		json_unsigned(out, "bytes", levels->items[i].held.bytes);
		json_unsigned(out, "count", levels->items[i].held.count);
		json_close_line(out);
	}
}
