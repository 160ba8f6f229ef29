/* `top` for a script: each interval's rows as lines of JSON, with weights that do not fade. */
#include "host/analyses/profile/short_names.h"
#include "host/analyses/profile/weights.h"
#include "host/base/json.h"
#include "host/views/top/recent.h"
#include "host/views/top/top.h"

struct stream {
	const struct top_options *options;
	struct output *output;
	struct recent recent;
	uint64_t updates;
};

static void print_tree(struct stream *stream, const struct recent_tree *tree)
{
	const struct top_options *options = stream->options;
	struct labels *labels = &stream->recent.labels;
	AUTO(stack_tree_free)
	struct stack_tree pruned = stack_tree_prune(&tree->growing, labels, &options->rows.pruning);
	struct flat_rows rows = stack_tree_flatten(&pruned, labels, options->key >= BY_THREAD);
	struct buffer *out = &stream->output->buffer;

	flat_rows_sort(&rows, false);
	rows.list.count = MIN(rows.list.count, options->rows.limit ?: SIZE_MAX);
	vector_for_each(row, &rows.list) {
		row_open_json(out, row->label, options->key);
		json_string(out, "target", tree->measure->target->name);
		json_string(out, "event", tree->measure->name);
		json_unsigned(out, "update", stream->updates);
		json_unsigned(out, "self", row->self.of[SIDE_NEW] / WEIGHT_SCALE);
		json_unsigned(out, "total", row->total.of[SIDE_NEW] / WEIGHT_SCALE);
		json_close_line(out);
	}
	vector_free(&rows.list);
}

static bool print_update(struct stream *stream)
{
	labels_tell_apart(&stream->recent.labels);
	if (!stream->options->rows.full_names)
		labels_shorten(&stream->recent.labels, SHORT_NAME_WIDTH);
	vector_for_each(tree, &stream->recent.trees) {
		if (tree->measure)
			print_tree(stream, tree);
		stack_tree_free(&tree->growing);
	}
	stream->updates++;
	return output_flush(stream->output);
}

bool top_jsonl_view(struct analysis *analysis, void *options, struct error *error)
{
	struct stream stream = {options, .output = analysis->output};
	uint64_t began = clock_now();

	(void)error;
	recent_restart(&stream.recent, stream.options->key);
	weigher_attach(analysis, false, recent_add, &stream.recent);
	while (analysis_step(analysis)) {
		uint64_t now = clock_now();

		if (now - began < stream.options->interval)
			continue;
		began = now;
		if (!print_update(&stream))
			break;
	}
	print_update(&stream);
	recent_free(&stream.recent);
	return true;
}
