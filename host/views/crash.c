#include "host/views/crash.h"

#include <inttypes.h>

#include "host/views/cells.h"
#include "host/views/report/line.h"

enum {
	LONGEST_CYCLE = 16,
	LEAST_REPEATS = 3
};

/* The kernel's frames, where there are any, only deliver the signal. */
static struct stack user_side(struct stack stack)
{
	for (; stack.count && stack.frames[0]->kernel; stack.count--)
		stack.frames++;
	return stack;
}

static void add_headline(struct buffer *out, const struct crash *crash)
{
	const struct record *record = &crash->record;

	text_add_printable_string(out, record->comm);
	buffer_printf(out, " (pid %d", record->pid);
	if (record->tid != record->pid)
		buffer_printf(out, ", thread %d", record->tid);
	buffer_printf(out, ") died of %s at ", crash->signal_name);
	cell_time(out, record->time);
	if (crash->cause)
		buffer_printf(out, ": %s", crash->cause);
	if (crash->has_address)
		buffer_printf(out, "; fault address 0x%" PRIx64, crash->address);
}

/* How often the `length` frames from `first` on come again, straight after themselves. */
static size_t repeats_of(struct stack stack, size_t first, size_t length)
{
	size_t at = first + length;

	while (at < stack.count && stack.frames[at] == stack.frames[at - length])
		at++;
	return (at - first) / length - 1;
}

/* Prints a frame, or one turn of a recursion that starts with it. Returns the next frame. */
static size_t add_frames_from(struct buffer *out, struct stack stack, size_t first, bool colour)
{
	for (size_t length = 1; length <= LONGEST_CYCLE; length++) {
		size_t repeats = repeats_of(stack, first, length);

		if (repeats < LEAST_REPEATS)
			continue;
		for (size_t i = first; i < first + length; i++)
			report_frame_text(out, stack.frames[i], colour);
		if (length == 1)
			buffer_printf(out, "\n\t%16s that frame %zu more times", "...", repeats);
		else
			buffer_printf(out, "\n\t%16s those %zu frames %zu more times", "...",
				      length, repeats);
		return first + length * (repeats + 1);
	}
	report_frame_text(out, stack.frames[first], colour);
	return first + 1;
}

static void add_last_events(struct buffer *out, struct analysis *analysis,
			    const struct crash *crash)
{
	struct report *report = report_new(analysis, &(struct report_settings){0});
	const struct record *record;

	ADD_LITERAL(out, "  Its last events:\n");
	for (size_t i = 0; (record = thread_events_at(crash->last_events, i)); i++)
		report_print(report, record, out);
	report_free(report);
}

void crash_print_text(struct buffer *out, struct analysis *analysis, const struct crash *crash,
		      struct stack stack)
{
	stack = user_side(stack);
	add_headline(out, crash);
	for (size_t at = 0; at < stack.count;)
		at = add_frames_from(out, stack, at, analysis->output->colour);
	if (crash->record.stack && stack.end != STACK_COMPLETE)
		buffer_printf(out, " [%s]", stack_end_name(stack.end));
	buffer_add_char(out, '\n');
	add_last_events(out, analysis, crash);
}

void crash_print_json(struct buffer *out, const struct crash *crash, struct stack stack)
{
	const struct record *record = &crash->record;

	stack = user_side(stack);
	json_open_object(out, NULL);
	json_string(out, "target", record->target->name);
	json_signed(out, "pid", record->pid);
	json_signed(out, "tid", record->tid);
	json_string(out, "comm", record->comm);
	json_string(out, "signal", crash->signal_name);
	json_signed(out, "signal_number", crash->signal);
	json_unsigned(out, "time", record->time);
	json_optional_string(out, "cause", crash->cause);
	if (crash->has_address)
		json_hex(out, "address", crash->address);
	json_open_array(out, "stack");
	for (size_t i = 0; record->stack && i < stack.count; i++)
		report_frame_json(out, stack.frames[i]);
	json_close_array(out);
	if (record->stack)
		json_string(out, "stack_end", stack_end_name(stack.end));
	json_close_object(out);
}
