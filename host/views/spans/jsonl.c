/* Spans and their summaries as JSON lines. */
#include "host/decode/field_json.h"
#include "host/views/compare/changes.h"
#include "host/views/spans/printer.h"
#include "host/views/stacks.h"

static void open_row(struct buffer *out, const char *type, const struct target *target,
		     struct interval interval)
{
	json_open_line(out, type);
	json_string(out, "target", target->name);
	if (interval.to) {
		json_unsigned(out, "time", interval.from);
		json_unsigned(out, "interval", interval.to - interval.from);
	}
}

static void add_key(struct buffer *out, const char *name, struct key_value value)
{
	if (value.type == VALUE_ABSENT)
		return;
	json_key(out, name);
	if (value.type == VALUE_TEXT)
		json_string(out, NULL, value.text);
	else if (value.type == VALUE_SIGNED)
		json_signed(out, NULL, (int64_t)value.number);
	else
		json_unsigned(out, NULL, value.number);
}

static void add_keys(struct buffer *out, const struct span_summary *summary,
		     const struct key_value *values)
{
	bool has_fields = false;

	for (size_t i = 0; i < summary->key_count; i++) {
		if (summary->keys[i] == KEY_FIELD)
			has_fields = true;
		else
			add_key(out, summary->key_names[i], values[i]);
	}
	if (!has_fields)
		return;
	json_open_object(out, "fields");
	for (size_t i = 0; i < summary->key_count; i++) {
		if (summary->keys[i] == KEY_FIELD)
			add_key(out, summary->key_names[i], values[i]);
	}
	json_close_object(out);
}

static void add_histogram(struct buffer *out, const struct histogram *lengths)
{
	json_open_array(out, "histogram");
	for (struct bar bar = {0}; next_bar(lengths, &bar);) {
		json_open_object(out, NULL);
		json_unsigned(out, "from", bar.from);
		json_unsigned(out, "to", bar.to);
		json_unsigned(out, "count", bar.count);
		json_close_object(out);
	}
	json_close_array(out);
}

static void print_summary(struct buffer *out, const struct spans_style *style,
			  const struct span_summary *summary, struct interval interval)
{
	vector_for_each(group, &summary->groups) {
		open_row(out, "summary", group->target, interval);
		json_string(out, "kind", span_kind_names[group->kind]);
		add_keys(out, summary, group->values);
		json_unsigned(out, "count", group->lengths.count);
		json_unsigned(out, "total", group->lengths.sum);
		for (enum span_figure figure = FIGURE_MEAN;
		     group->lengths.count && figure < FIGURE_END; figure++)
			json_unsigned(out, span_figure_names[figure], span_figure(group, figure));
		json_unsigned(out, "unpaired", group->unpaired);
		if (group->queued_count) {
			json_unsigned(out, "queued_count", group->queued_count);
			json_unsigned(out, "queued_total", group->queued_total);
			json_unsigned(out, "queued_max", group->queued_max);
		}
		if (style->settings->histograms)
			add_histogram(out, &group->lengths);
		json_close_line(out);
	}
}

static void print_changes(struct buffer *out, const struct spans_style *style,
			  const struct span_summary *summary)
{
	struct change change;

	vector_for_each(group, &style->settings->comparison.groups) {
		json_open_line(out, "change");
		json_string(out, "target", group->target_name);
		json_string(out, "kind", span_kind_names[group->kind]);
		add_keys(out, summary, group->values);
		for (enum span_figure figure = 0; figure < FIGURE_END; figure++) {
			if (compared_group_change(group, figure, &change))
				json_change(out, span_figure_names[figure], change);
		}
		json_change(out, "unpaired",
			    (struct change){.old = (double)group->old.unpaired,
					    .new = (double)group->new.unpaired});
		json_close_line(out);
	}
}

static void print_counters(struct buffer *out, const struct spans_style *style,
			   const struct span_summary *summary, struct interval interval)
{
	(void)style;
	vector_for_each(counter, &summary->counters) {
		open_row(out, "counter", counter->target, interval);
		json_string(out, "name", counter->name);
		json_signed(out, "pid", counter->pid);
		json_unsigned(out, "count", counter->count);
		json_signed(out, "min", counter->min);
		json_signed(out, "max", counter->max);
		json_signed(out, "last", counter->last);
		json_close_line(out);
	}
}

/* A graph's call has no records. */
static void add_fields(struct buffer *out, const struct record *begin, const struct record *end)
{
	json_open_object(out, "fields");
	if (begin) {
		json_fields(out, begin->event->format, begin->payload, NULL, JSON_ANY_NUMBER);
		json_fields(out, end->event->format, end->payload, begin->event->format,
			    JSON_ANY_NUMBER);
	}
	json_close_object(out);
}

static void print_span(struct buffer *out, const struct spans_style *style, const struct span *span,
		       struct stack stack)
{
	(void)style;
	open_row(out, "span", span->target, (struct interval){0});
	json_string(out, "kind", span_kind_names[span->kind]);
	json_text(out, "name", span->name, interned_size(span->name));
	json_unsigned(out, "time", span->time);
	json_unsigned(out, "duration", span->duration);
	if (span->was_queued)
		json_unsigned(out, "queued", span->queued);
	if (span->cpu >= 0)
		json_unsigned(out, "cpu", (uint64_t)span->cpu);
	if (span->pid >= 0)
		json_unsigned(out, "pid", (uint64_t)span->pid);
	if (span->tid >= 0) {
		json_unsigned(out, "tid", (uint64_t)span->tid);
		json_string(out, "comm", span->comm);
	}
	add_fields(out, span->begin, span->end);
	if (stack.count)
		stack_add_json(out, stack);
	json_close_line(out);
}

const struct spans_printer spans_as_jsonl = {print_summary, print_counters, NULL, print_span,
					     print_changes};
