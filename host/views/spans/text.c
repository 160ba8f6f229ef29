/* Spans and their summaries as tables. */
#include <inttypes.h>

#include "host/views/compare/changes.h"
#include "host/views/spans/printer.h"
#include "host/views/stacks.h"
#include "host/views/table.h"

enum {
	BAR_WIDTH = 40
};

static void print_interval(struct buffer *out, struct interval interval)
{
	if (!interval.to)
		return;
	cell_time(out, interval.from);
	ADD_LITERAL(out, " to ");
	cell_time(out, interval.to);
	buffer_add_char(out, '\n');
}

static void add_target(struct buffer *out, const struct spans_style *style, const char *target)
{
	if (style->names_targets) {
		text_add_printable_string(out, target);
		ADD_LITERAL(out, ": ");
	}
}

static void add_value(struct buffer *out, struct key_value value)
{
	if (value.type == VALUE_TEXT)
		text_add_printable_string(out, value.text);
	else if (value.type == VALUE_SIGNED)
		text_add_signed(out, (int64_t)value.number);
	else if (value.type == VALUE_POINTER)
		buffer_printf(out, "0x%" PRIx64, value.number);
	else
		text_add_unsigned(out, value.number);
}

/* Such as "read", or "read comm=cat ret=0". */
static void add_label(struct buffer *out, const struct spans_style *style,
		      const struct span_summary *summary, const char *target,
		      const struct key_value *values)
{
	add_target(out, style, target);
	size_t start = out->size;

	for (size_t i = 0; i < summary->key_count; i++) {
		if (values[i].type == VALUE_ABSENT)
			continue;
		if (out->size > start)
			buffer_add_char(out, ' ');
		if (summary->keys[i] != KEY_NAME) {
			text_add_printable_string(out, summary->key_names[i]);
			buffer_add_char(out, '=');
		}
		add_value(out, values[i]);
	}
	if (out->size == start)
		buffer_add_char(out, '-');
}

static void print_histogram(struct buffer *out, const struct histogram *lengths)
{
	static const struct column columns[] = {{.width = 11, .gap = 1},
						{.gap = 0},
						{.width = 8},
						{.width = 12, .gap = 2},
						{.left = true}};
	struct table table = TABLE(out, columns, 0);
	uint64_t tallest = 1;

	for (struct bar bar = {0}; next_bar(lengths, &bar);)
		tallest = MAX(tallest, bar.count);
	for (struct bar bar = {0}; next_bar(lengths, &bar);) {
		table_duration(&table, bar.from);
		table_text(&table, "to");
		table_duration(&table, bar.to);
		table_count(&table, bar.count);
		if (bar.count)
			buffer_fill(table_open_cell(&table), '#',
				    (bar.count * BAR_WIDTH + tallest - 1) / tallest);
		table_end_row(&table);
	}
}

static void print_histograms(struct buffer *out, const struct spans_style *style,
			     const struct span_summary *summary)
{
	vector_for_each(group, &summary->groups) {
		if (!group->lengths.count)
			continue;
		buffer_add_char(out, '\n');
		style_add(out, style->colour, STYLE_BOLD);
		buffer_printf(out, "%s ", span_kind_names[group->kind]);
		add_label(out, style, summary, group->target->name, group->values);
		style_add(out, style->colour, STYLE_PLAIN);
		buffer_add_char(out, '\n');
		print_histogram(out, &group->lengths);
	}
}

static void add_figures(struct table *table, const struct span_group *group, bool shows_queued)
{
	table_count(table, group->lengths.count);
	for (enum span_figure figure = FIGURE_TOTAL; figure < FIGURE_END; figure++) {
		if (group->lengths.count)
			table_duration(table, span_figure(group, figure));
		else
			table_text(table, "-");
	}
	if (!shows_queued)
		table_omit(table);
	else if (group->queued_count)
		table_duration(table, group->queued_total / group->queued_count);
	else
		table_text(table, "-");
	table_count(table, group->unpaired);
}

static void print_summary(struct buffer *out, const struct spans_style *style,
			  const struct span_summary *summary, struct interval interval)
{
	bool shows_queued = false;

	vector_for_each(group, &summary->groups)
		shows_queued |= group->queued_count != 0;
	const struct column columns[] = {
		{"count", .width = 10},
		{"total", .width = 9},
		{"mean", .width = 9},
		{"p50", .width = 9},
		{"p90", .width = 9},
		{"p99", .width = 9},
		{"max", .width = 9},
		{shows_queued ? "queued" : NULL, .width = 9},
		{"unpaired", .width = 10, .gap = 2},
		{"kind", .width = 9, .left = true, .gap = 1},
		{"name", .left = true},
	};
	struct table table = TABLE(out, columns, 0);

	print_interval(out, interval);
	table_print_headings(&table, style->colour, STYLE_BOLD);
	vector_for_each(group, &summary->groups) {
		add_figures(&table, group, shows_queued);
		table_text(&table, span_kind_names[group->kind]);
		add_label(table_open_cell(&table), style, summary, group->target->name,
			  group->values);
		table_end_row(&table);
	}
	if (style->settings->histograms)
		print_histograms(out, style, summary);
}

static void add_compared(struct table *table, const struct compared_group *group,
			 enum span_figure figure, bool colour)
{
	struct change change;

	if (figure == FIGURE_COUNT)
		table_count(table, group->new.lengths.count);
	else if (group->new.lengths.count)
		table_duration(table, span_figure(&group->new, figure));
	else
		table_text(table, "-");
	if (compared_group_change(group, figure, &change))
		table_relative(table, change, colour);
	else
		table_text(table, "-");
}

static void print_changes(struct buffer *out, const struct spans_style *style,
			  const struct span_summary *summary)
{
	static const enum span_figure figures[] = {FIGURE_COUNT, FIGURE_TOTAL, FIGURE_MEAN,
						   FIGURE_P99};
	static const struct column columns[] = {
		{"count", .width = 10},
		{"change", .width = 9},
		{"total", .width = 11},
		{"change", .width = 9},
		{"mean", .width = 11},
		{"change", .width = 9},
		{"p99", .width = 11},
		{"change", .width = 9},
		{"unpaired", .width = 10, .gap = 2},
		{"kind", .width = 9, .left = true, .gap = 1},
		{"name", .left = true},
	};
	struct table table = TABLE(out, columns, 0);

	table_print_headings(&table, style->colour, STYLE_BOLD);
	vector_for_each(group, &style->settings->comparison.groups) {
		for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
			add_compared(&table, group, figures[i], style->colour);
		table_count(&table, group->new.unpaired);
		table_text(&table, span_kind_names[group->kind]);
		add_label(table_open_cell(&table), style, summary, group->target_name,
			  group->values);
		table_end_row(&table);
	}
}

static void print_counters(struct buffer *out, const struct spans_style *style,
			   const struct span_summary *summary, struct interval interval)
{
	static const struct column columns[] = {
		{"count", .width = 10}, {"min", .width = 13},	       {"max", .width = 13},
		{"last", .width = 13},	{"pid", .width = 9, .gap = 2}, {"counter", .left = true}};
	struct table table = TABLE(out, columns, 0);

	print_interval(out, interval);
	table_print_headings(&table, style->colour, STYLE_BOLD);
	vector_for_each(counter, &summary->counters) {
		table_count(&table, counter->count);
		table_printf(&table, "%" PRId64, counter->min);
		table_printf(&table, "%" PRId64, counter->max);
		table_printf(&table, "%" PRId64, counter->last);
		table_printf(&table, "%d", counter->pid);
		add_target(table_open_cell(&table), style, counter->target->name);
		text_add_printable_string(out, counter->name);
		table_end_row(&table);
	}
}

static const struct column span_columns[] = {
	{"time", .width = 14},
	{"duration", .width = 10, .gap = 2},
	{"task", .width = 22, .left = true, .gap = 1},
	{"kind", .width = 9, .left = true, .gap = 1},
	{"name", .left = true},
};

static void print_heading(struct buffer *out, const struct spans_style *style)
{
	struct table table = TABLE(out, span_columns, 0);

	table_print_headings(&table, style->colour, STYLE_BOLD);
}

static void add_event_text(struct buffer *out, const char *before, const struct record *record)
{
	AUTO(buffer_free) struct buffer text = {0};

	format_print(record->event->format, record->payload, &text);
	buffer_add_text(out, before);
	text_add_printable(out, text.data, text.size);
}

/* The other kinds' events say no more than their names. */
static void add_details(struct buffer *out, const struct spans_style *style,
			const struct span *span)
{
	bool has_result = span->kind == SPAN_SYSCALL || span->kind == SPAN_FUNCTION ||
			  span->kind == SPAN_CUSTOM;

	style_add(out, style->colour, STYLE_DIM);
	if (span->was_queued) {
		ADD_LITERAL(out, "  queued ");
		cell_duration(out, span->queued);
	}
	if (span->begin && (has_result || span->kind == SPAN_BLOCK))
		add_event_text(out, "  ", span->begin);
	if (span->end && has_result)
		add_event_text(out, " ... ", span->end);
	style_add(out, style->colour, STYLE_PLAIN);
}

static void print_span(struct buffer *out, const struct spans_style *style, const struct span *span,
		       struct stack stack)
{
	struct table table = TABLE(out, span_columns, 0);

	cell_time(table_open_cell(&table), span->time);
	table_close_cell(&table);
	table_duration(&table, span->duration);
	add_target(table_open_cell(&table), style, span->target->name);
	text_add_printable_string(out, span->comm);
	buffer_add_char(out, '-');
	text_add_signed(out, span->tid);
	table_close_cell(&table);
	table_text(&table, span_kind_names[span->kind]);
	text_add_printable_string(table_open_cell(&table), span->name);
	add_details(out, style, span);
	if (stack.count)
		stack_add_text(out, stack, style->colour);
	table_end_row(&table);
}

const struct spans_printer spans_as_text = {print_summary, print_counters, print_heading,
					    print_span, print_changes};
