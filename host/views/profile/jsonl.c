/* A flat profile as lines of JSON. */
#include "host/base/json.h"
#include "host/views/cells.h"
#include "host/views/profile/profile.h"

static bool is_large_enough(const struct profile_section *section, const struct flat_row *row,
			    double min_percent)
{
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		if (percent_of(row->total.of[side], section->measures[side].total) >= min_percent)
			return true;
	}
	return false;
}

void profile_print_jsonl(struct output *output, const struct profile *profile,
			 const struct profile_section *section, const struct stack_tree *tree)
{
	const struct profile_options *options = &profile->options;
	struct flat_rows rows =
		stack_tree_flatten(tree, &profile->labels, options->key >= BY_THREAD);
	size_t left = options->rows.limit ?: SIZE_MAX;
	struct buffer *out = &output->buffer;

	flat_rows_sort(&rows, options->by_total || options->reshaping.callers_of);
	vector_for_each(row, &rows.list) {
		if (!is_large_enough(section, row, options->min_percent))
			continue;
		if (!left-- || !output_pace(output))
			break;
		row_open_json(out, row->label, options->key);
		json_string(out, "target", section->target);
		json_string(out, "event", section->name);
		json_unsigned(out, "self", row->self.of[SIDE_NEW]);
		json_unsigned(out, "total", row->total.of[SIDE_NEW]);
		if (options->old_file) {
			json_unsigned(out, "old_self", row->self.of[SIDE_OLD]);
			json_unsigned(out, "old_total", row->total.of[SIDE_OLD]);
		}
		json_close_line(out);
	}
	vector_free(&rows.list);
}
