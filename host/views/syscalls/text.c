/* System calls as text, much as strace prints them. */
#include <inttypes.h>

#include "host/views/stacks.h"
#include "host/views/syscalls/arguments.h"
#include "host/views/syscalls/printer.h"
#include "host/views/table.h"

enum {
	COMM_WIDTH = 16,
	TID_WIDTH = 7
};

static void start_line(struct buffer *out, struct syscalls_style style, const struct target *target,
		       const char *comm, int tid, uint64_t time)
{
	size_t length = strlen(comm);

	if (style.names_targets) {
		text_add_printable_string(out, target->name);
		ADD_LITERAL(out, ": ");
	}
	buffer_fill(out, ' ', COMM_WIDTH - MIN(length, COMM_WIDTH));
	text_add_printable(out, comm, length);
	buffer_add_char(out, '-');
	size_t tid_start = out->size;

	text_add_signed(out, tid);
	buffer_fill(out, ' ', cell_padding(out, tid_start, TID_WIDTH) + 1);
	cell_time(out, time);
	buffer_add_char(out, ' ');
}

static void add_error(struct buffer *out, struct syscalls_style style, const struct call *call)
{
	const char *description = error_description(call->abi, call_error(call));

	style_add(out, style.colour, STYLE_RED);
	ADD_LITERAL(out, "-1 ");
	error_add_name(out, call->abi, call_error(call));
	if (description) {
		ADD_LITERAL(out, " (");
		buffer_add_text(out, description);
		buffer_add_char(out, ')');
	}
	style_add(out, style.colour, STYLE_PLAIN);
}

static void add_result(struct buffer *out, struct syscalls_style style, const struct call *call)
{
	enum result_kind kind = call->signature ? call->signature->result : RESULT_NUMBER;

	ADD_LITERAL(out, " = ");
	if (call_error(call)) {
		add_error(out, style, call);
	} else if (kind == RESULT_ADDRESS && call->result) {
		ADD_LITERAL(out, "0x");
		text_add_hex(out, (uint64_t)call->result);
	} else if (kind == RESULT_OCTAL) {
		buffer_printf(out, "%#03" PRIo64, (uint64_t)call->result);
	} else {
		descriptor_add_text(out, call->result, call->result_path);
	}
	if (!call->has_entry)
		return ADD_LITERAL(out, " <resumed>");
	ADD_LITERAL(out, " <");
	cell_time(out, call->duration);
	buffer_add_char(out, '>');
}

static void print_call(struct buffer *out, struct syscalls_style style, const struct call *call)
{
	start_line(out, style, call->target, call->comm, call->tid, call->time);
	style_add(out, style.colour, STYLE_BOLD);
	buffer_add_text(out, call->name);
	style_add(out, style.colour, STYLE_PLAIN);
	buffer_add_text(out, call->has_arguments ? "(" : "(...");
	for (unsigned i = 0, count = argument_count(call); i < count; i++) {
		if (!argument_is_used(call, i))
			continue;
		if (i)
			ADD_LITERAL(out, ", ");
		argument_add_text(out, call, i);
	}
	buffer_add_char(out, ')');
	if (call->has_result)
		add_result(out, style, call);
	else if (call->signature && call->signature->effect == EFFECT_EXIT)
		ADD_LITERAL(out, " = ?");
	else
		ADD_LITERAL(out, " <unfinished>");
	if (call->stack.count)
		stack_add_text(out, call->stack, style.colour);
	buffer_add_char(out, '\n');
}

static void print_signal(struct buffer *out, struct syscalls_style style,
			 const struct record *record, unsigned signal)
{
	start_line(out, style, record->target, record->comm, record->tid, record->time);
	ADD_LITERAL(out, "--- ");
	signal_add_name(out, record->target->architecture, signal);
	ADD_LITERAL(out, " ---\n");
}

static void print_ended(struct buffer *out, struct syscalls_style style,
			const struct record *record, struct thread_end end)
{
	start_line(out, style, record->target, record->comm, record->tid, record->time);
	if (!end.signal)
		return buffer_printf(out, "+++ exited with %u +++\n", end.status);
	ADD_LITERAL(out, "+++ killed by ");
	signal_add_name(out, record->target->architecture, end.signal);
	buffer_add_text(out, end.dumped_core ? " (core dumped) +++\n" : " +++\n");
}

static void add_total(struct table *table, struct syscalls_style style,
		      const struct call_total *total, uint64_t all_time)
{
	const struct span_group *group = total->group;
	const uint64_t counts[] = {group->lengths.count, total->errors, group->unpaired};

	table_percent(table, group->lengths.sum, all_time);
	table_duration(table, group->lengths.sum);
	table_duration(table, span_figure(group, FIGURE_MEAN));
	table_duration(table, span_figure(group, FIGURE_MAX));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		if (counts[i] || !i)
			table_count(table, counts[i]);
		else
			table_text(table, "");
	}
	struct buffer *out = table_open_cell(table);

	if (style.names_targets && group->target) {
		text_add_printable_string(out, group->target->name);
		ADD_LITERAL(out, ": ");
	}
	buffer_add_text(out, total->name);
	table_end_row(table);
}

static void print_summary(struct buffer *out, struct syscalls_style style,
			  const struct call_total *totals, size_t count)
{
	static const struct column columns[] = {
		{"Time", 6, false, 2},	   {"Total", 8, false, 2}, {"Mean", 8, false, 2},
		{"Max", 8, false, 2},	   {"Calls", 9, false, 2}, {"Errors", 7, false, 2},
		{"Unpaired", 8, false, 2}, {"Call", 0, true, 0},
	};
	struct table table = TABLE(out, columns, 0);
	struct span_group all = {0};
	struct call_total sum = {&all, "total", 0};

	for (size_t i = 0; i < count; i++) {
		histogram_merge(&all.lengths, &totals[i].group->lengths);
		all.unpaired += totals[i].group->unpaired;
		sum.errors += totals[i].errors;
	}
	table_print_headings(&table, style.colour, STYLE_BOLD);
	for (size_t i = 0; i < count; i++)
		add_total(&table, style, &totals[i], all.lengths.sum);
	add_total(&table, style, &sum, all.lengths.sum);
	histogram_free(&all.lengths);
}

const struct syscalls_printer syscalls_as_text = {print_call, print_signal, print_ended,
						  print_summary};
