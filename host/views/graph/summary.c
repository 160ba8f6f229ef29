/* `graph --summary`: the calls and times of each function. */
#include "host/views/graph/printer.h"
#include "host/views/table.h"

static const struct column columns[] = {
	{"calls", .width = 11}, {"total", .width = 11},		{"self", .width = 11},
	{"mean", .width = 11},	{"max", .width = 11, .gap = 2}, {"function", .left = true},
};

void graph_add_to_summary(struct graph_printer *printer, const struct call_tree *tree)
{
	const struct analysis *analysis = printer->analysis;
	uint64_t from, to;

	timeline_time_range(analysis->timeline, analysis->selection, &from, &to);
	vector_for_each(call, &tree->calls) {
		if (call->state != CALL_RETURNED || call->exit_time < from || call->time > to)
			continue;
		struct function_total *total = vector_slot(&printer->totals, call->function->id);

		total->function = call->function;
		total->calls++;
		total->total += call->duration;
		total->self += call->self;
		total->max = MAX(total->max, call->duration);
	}
}

static uint64_t mean_of(const struct function_total *total)
{
	return total->calls ? total->total / total->calls : 0;
}

static uint64_t figure_of(const struct function_total *total, enum graph_order order)
{
	const uint64_t figures[] = {
		[GRAPH_BY_TOTAL] = total->total, [GRAPH_BY_SELF] = total->self,
		[GRAPH_BY_CALLS] = total->calls, [GRAPH_BY_MEAN] = mean_of(total),
		[GRAPH_BY_MAX] = total->max,
	};

	return figures[order];
}

static int compare_totals(const void *left, const void *right, void *order)
{
	const struct function_total *a = left, *b = right;

	if (!a->calls || !b->calls)
		return COMPARE(b->calls, a->calls);
	return COMPARE(figure_of(b, *(unsigned *)order), figure_of(a, *(unsigned *)order))
		       ?: COMPARE(a->function->id, b->function->id);
}

static void print_row(struct table *table, const struct function_total *total, bool name_target)
{
	table_count(table, total->calls);
	table_duration(table, total->total);
	table_duration(table, total->self);
	table_duration(table, mean_of(total));
	table_duration(table, total->max);
	struct buffer *out = table_open_cell(table);

	if (name_target) {
		text_add_printable_string(out, total->function->target->name);
		ADD_LITERAL(out, ": ");
	}
	text_add_printable_string(out, total->function->name);
	if (total->function->module) {
		ADD_LITERAL(out, " [");
		text_add_printable_string(out, total->function->module);
		buffer_add_char(out, ']');
	}
	table_end_row(table);
}

static void print_object(struct buffer *out, const struct function_total *total)
{
	json_open_line(out, "function");
	json_string(out, "target", total->function->target->name);
	json_string(out, "function", total->function->name);
	json_optional_string(out, "module", total->function->module);
	json_unsigned(out, "calls", total->calls);
	json_unsigned(out, "total", total->total);
	json_unsigned(out, "self", total->self);
	json_unsigned(out, "mean", mean_of(total));
	json_unsigned(out, "max", total->max);
	json_close_line(out);
}

void graph_print_summary(struct graph_printer *printer)
{
	struct table table = TABLE(printer->out, columns, 0);
	unsigned order = printer->settings->order;

	if (printer->totals.count)
		qsort_r(printer->totals.items, printer->totals.count, sizeof(struct function_total),
			compare_totals, &order);
	if (!printer->settings->jsonl)
		table_print_headings(&table, printer->analysis->output->colour, STYLE_BOLD);
	vector_for_each(total, &printer->totals) {
		if (total->calls && printer->settings->jsonl)
			print_object(printer->out, total);
		else if (total->calls)
			print_row(&table, total, graph_has_several_targets(printer));
	}
}
