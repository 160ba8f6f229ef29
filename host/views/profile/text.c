/* A profile as a table or a tree. */
#include <inttypes.h>
#include <math.h>

#include "host/views/cells.h"
#include "host/views/profile/profile.h"

#define DEFAULT_TREE_PERCENT 0.5
#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

struct printer {
	struct output *output;
	const struct measure *measures; /* by side */
	const struct stack_tree *tree;
	bool diff, show_module, show_self;
	double min_percent;
	struct buffer branches;
};

static void add_amount(struct buffer *out, int width, const struct measure *measure,
		       uint64_t weight)
{
	if (measure->is_time)
		cell_duration(out, width, weight);
	else
		cell_count(out, width, weight);
}

void measure_describe(struct buffer *out, const struct measure *measure)
{
	static const char *const states[] = {[TASK_RUNNING] = "running",
					     [TASK_WAITING] = "waiting for a CPU",
					     [TASK_SLEEPING] = "sleeping",
					     [TASK_BLOCKED] = "blocked"};

	buffer_printf(out, "%" PRIu64 " samples, ", measure->samples);
	add_amount(out, 0, measure, measure->total);
	buffer_add_text(out, measure->is_time ? ", " : " events, ");
	for (size_t state = TASK_RUNNING; state <= TASK_BLOCKED; state++) {
		if (measure->time_by_state[state])
			buffer_printf(out, "%.1f%% %s, ",
				      percent_of(measure->time_by_state[state], measure->total),
				      states[state]);
	}
	if (measure->stacks)
		buffer_printf(out, "%.1f%% of stacks incomplete",
			      percent_of(measure->incomplete, measure->stacks));
	else
		buffer_add_text(out, "no call stacks");
}

static void print_title(struct output *output, const struct profile *profile,
			const struct profile_section *section)
{
	struct buffer *out = &output->buffer;

	style_add(out, output->colour, STYLE_BOLD);
	if (profile->several_targets) {
		cell_text(out, 0, section->target);
		buffer_add_text(out, ": ");
	}
	cell_text(out, 0, section->name);
	style_add(out, output->colour, STYLE_PLAIN);
	if (profile->options.old_file) {
		buffer_add_text(out, "\n  old: ");
		measure_describe(out, &section->measures[SIDE_OLD]);
		buffer_add_text(out, "\n  new");
	}
	buffer_add_text(out, ": ");
	measure_describe(out, &section->measures[SIDE_NEW]);
	buffer_add_text(out, "\n\n");
}

static double share_of(const struct printer *printer, struct weight weight, enum side side)
{
	return percent_of(weight.of[side], printer->measures[side].total);
}

static double change_of(const struct printer *printer, struct weight weight)
{
	return share_of(printer, weight, SIDE_NEW) - share_of(printer, weight, SIDE_OLD);
}

static bool is_shown(const struct printer *printer, struct weight total)
{
	return MAX(share_of(printer, total, SIDE_NEW), share_of(printer, total, SIDE_OLD)) >=
	       printer->min_percent;
}

static void add_styled(const struct printer *printer, enum style style, const char *format,
		       double value)
{
	struct output *output = printer->output;

	style_add(&output->buffer, output->colour, style);
	buffer_printf(&output->buffer, format, value);
	style_add(&output->buffer, output->colour, STYLE_PLAIN);
}

static void add_share(const struct printer *printer, struct weight weight, enum side side)
{
	double share = share_of(printer, weight, side);
	enum style style = share >= WARM_PERCENT ? STYLE_PLAIN : STYLE_DIM;

	add_styled(printer, share >= HOT_PERCENT && !printer->diff ? STYLE_RED : style, "%7.2f%%",
		   share);
}

/* `main` is the weight that the rows are ordered by. */
static void add_numbers(const struct printer *printer, struct weight main, struct weight other)
{
	struct buffer *out = &printer->output->buffer;

	if (printer->diff) {
		double change = change_of(printer, main);
		enum style style = change > 0 ? STYLE_RED : STYLE_GREEN;

		add_styled(printer, fabs(change) < WARM_PERCENT ? STYLE_DIM : style, "%+8.2f",
			   change);
		add_share(printer, main, SIDE_OLD);
	}
	add_share(printer, main, SIDE_NEW);
	if (printer->diff)
		add_amount(out, 14, &printer->measures[SIDE_OLD], main.of[SIDE_OLD]);
	else if (printer->show_self)
		add_share(printer, other, SIDE_NEW);
	add_amount(out, 14, &printer->measures[SIDE_NEW], main.of[SIDE_NEW]);
	buffer_add_text(out, "  ");
}

static void print_columns(const struct printer *printer, bool total_first, enum profile_key key)
{
	static const char *const keys[] = {"FUNCTION", "LINE", "MODULE", "THREAD", "CPU"};
	const char *amount = printer->measures[SIDE_NEW].is_time ? "TIME" : "EVENTS";
	struct buffer line = {0};

	if (printer->diff)
		buffer_printf(&line, "  CHANGE     OLD     NEW%7s %-6s%7s %-6s", "OLD", amount,
			      "NEW", amount);
	else if (printer->show_self)
		buffer_printf(&line, "%s%14s",
			      total_first ? "   TOTAL    SELF" : "    SELF   TOTAL", amount);
	else
		buffer_printf(&line, "   TOTAL%14s", amount);
	buffer_printf(&line, "  %s", keys[key]);
	print_styled_line(printer->output, STYLE_DIM, buffer_text(&line));
	buffer_free(&line);
}

static void add_label(const struct printer *printer, const struct label *label)
{
	static const enum style styles[] = {[LABEL_STATE] = STYLE_CYAN,
					    [LABEL_GROUP] = STYLE_BOLD,
					    [LABEL_INCOMPLETE] = STYLE_MAGENTA};
	struct buffer *out = &printer->output->buffer;
	bool colour = printer->output->colour;

	style_add(out, colour, label->kernel ? STYLE_YELLOW : styles[label->kind]);
	cell_text(out, 0, label->name);
	style_add(out, colour, STYLE_PLAIN);
	style_add(out, colour, STYLE_DIM);
	if (label->inlined)
		buffer_add_text(out, " (inlined)");
	if (printer->show_module && *label->module && *label->name != '[' &&
	    (!printer->diff || label_has_namesake_elsewhere(label))) {
		buffer_add_text(out, "  ");
		cell_text(out, 0, label_module_name(label));
	}
	style_add(out, colour, STYLE_PLAIN);
	buffer_add_char(out, '\n');
}

static int compare_changes(const void *left, const void *right, void *printer)
{
	const struct flat_row *a = left, *b = right;
	int by_size = COMPARE(fabs(change_of(printer, b->self)), fabs(change_of(printer, a->self)));

	return by_size ? by_size : COMPARE(a->label->index, b->label->index);
}

static void print_flat(struct printer *printer, const struct profile *profile)
{
	bool groups = profile->options.key >= BY_THREAD;
	bool by_total = profile->options.by_total || profile->options.reshaping.callers_of;
	struct flat_rows rows = stack_tree_flatten(printer->tree, &profile->labels, groups);

	flat_rows_sort(&rows, by_total);
	/* From here on `self` is the weight to show first. */
	for (size_t i = 0; by_total && i < rows.list.count; i++) {
		struct flat_row *row = &rows.list.items[i];

		*row = (struct flat_row){row->label, row->total, row->self};
	}
	if (printer->diff)
		qsort_r(rows.list.items, rows.list.count, sizeof(*rows.list.items), compare_changes,
			printer);
	printer->show_self = !groups && !profile->options.reshaping.callers_of;
	print_columns(printer, by_total, profile->options.key);
	vector_for_each(row, &rows.list) {
		if (!is_shown(printer, by_total ? row->self : row->total) ||
		    (printer->diff && !row->self.of[SIDE_NEW] && !row->self.of[SIDE_OLD]))
			continue;
		add_numbers(printer, row->self, row->total);
		add_label(printer, row->label);
		output_pace(printer->output);
	}
	vector_free(&rows.list);
}

/* An only callee is not indented, so that deep stacks fit. */
static void print_children(struct printer *printer, uint32_t parent)
{
	const struct stack_node *nodes = printer->tree->nodes.items;
	struct buffer *out = &printer->output->buffer;
	size_t count, left = 0, indent = printer->branches.size;
	const uint32_t *children = stack_tree_children(printer->tree, parent, &count);

	for (size_t i = 0; i < count; i++)
		left += is_shown(printer, nodes[children[i]].total);
	bool branching = parent && left > 1;

	for (size_t i = 0; left && output_pace(printer->output); i++) {
		const struct stack_node *node = &nodes[children[i]];

		if (!is_shown(printer, node->total))
			continue;
		left--;
		add_numbers(printer, node->total, node->self);
		buffer_add(out, printer->branches.data, indent);
		if (branching) {
			buffer_add_text(out, left ? "├─ " : "└─ ");
			buffer_add_text(&printer->branches, left ? "│  " : "   ");
		}
		add_label(printer, node->label);
		print_children(printer, children[i]);
		printer->branches.size = indent;
		buffer_fill(out, '\n', !parent && left);
	}
}

void profile_print(struct output *output, const struct profile *profile,
		   const struct profile_section *section, const struct stack_tree *tree,
		   enum profile_format format)
{
	const struct profile_options *options = &profile->options;
	struct printer printer = {
		.output = output,
		.measures = section->measures,
		.tree = tree,
		.diff = options->old_file,
		.show_module = options->key != BY_MODULE,
		.show_self = !options->reshaping.invert && !options->reshaping.callers_of,
		.min_percent = options->min_percent,
	};

	print_title(output, profile, section);
	if (format == PROFILE_FLAT) {
		print_flat(&printer, profile);
		return;
	}
	/* Relative to what is shown, so that a rare function's callers do not vanish. */
	if (options->min_percent < 0)
		printer.min_percent = DEFAULT_TREE_PERCENT *
				      share_of(&printer, tree->nodes.items[0].total, SIDE_NEW) /
				      100;
	print_columns(&printer, true, options->key < BY_THREAD ? options->key : BY_FUNCTION);
	print_children(&printer, 0);
	buffer_free(&printer.branches);
}
