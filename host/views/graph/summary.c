#include <inttypes.h>

#include "host/base/text.h"
#include "host/views/cells.h"
#include "host/views/graph/printer.h"

enum {
	CELL_WIDTH = 11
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

static void print_row(struct buffer *out, const struct function_total *total, bool name_target)
{
	cell_count(out, CELL_WIDTH, total->calls);
	cell_duration(out, CELL_WIDTH, total->total);
	cell_duration(out, CELL_WIDTH, total->self);
	cell_duration(out, CELL_WIDTH, mean_of(total));
	cell_duration(out, CELL_WIDTH, total->max);
	ADD_LITERAL(out, "  ");
	if (name_target) {
		cell_text(out, 0, total->function->target->name);
		ADD_LITERAL(out, ": ");
	}
	cell_text(out, 0, total->function->name);
	if (total->function->module) {
		ADD_LITERAL(out, " [");
		cell_text(out, 0, total->function->module);
		buffer_add_char(out, ']');
	}
	buffer_add_char(out, '\n');
}

static void print_object(struct buffer *out, const struct function_total *total)
{
	ADD_LITERAL(out, "{\"type\":\"function\"");
	ADD_STRING(out, "target", total->function->target->name);
	ADD_STRING(out, "function", total->function->name);
	if (total->function->module)
		ADD_STRING(out, "module", total->function->module);
	buffer_printf(out,
		      ",\"calls\":%" PRIu64 ",\"total\":%" PRIu64 ",\"self\":%" PRIu64
		      ",\"mean\":%" PRIu64 ",\"max\":%" PRIu64 "}\n",
		      total->calls, total->total, total->self, mean_of(total), total->max);
}

void graph_print_summary(struct graph_printer *printer)
{
	unsigned order = printer->settings->order;

	if (printer->totals.count)
		qsort_r(printer->totals.items, printer->totals.count, sizeof(struct function_total),
			compare_totals, &order);
	if (!printer->settings->jsonl)
		print_styled_line(
			printer->analysis->output, STYLE_BOLD,
			"      calls      total       self       mean        max  function");
	vector_for_each(total, &printer->totals) {
		if (total->calls && printer->settings->jsonl)
			print_object(printer->out, total);
		else if (total->calls)
			print_row(printer->out, total, graph_has_several_targets(printer));
	}
}
