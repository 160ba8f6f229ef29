/* System calls as JSON lines. */
#include "host/base/json.h"
#include "host/base/strings.h"
#include "host/views/stacks.h"
#include "host/views/syscalls/arguments.h"
#include "host/views/syscalls/printer.h"

/* For names of our own, which need no escapes: what is added until close_name is the value. */
static void open_name(struct buffer *out, const char *key)
{
	json_stop_at(out, json_start_value(out, key, 0), '"');
}

static void close_name(struct buffer *out)
{
	ADD_LITERAL(out, "\",");
}

static void add_task(struct buffer *out, int cpu, int pid, int tid, const char *comm)
{
	if (cpu >= 0)
		json_signed(out, "cpu", cpu);
	if (pid >= 0)
		json_signed(out, "pid", pid);
	json_signed(out, "tid", tid);
	json_string(out, "comm", comm);
}

static void add_block(struct buffer *out, const char *key, const struct block *text)
{
	if (text)
		json_text(out, key, text->data, text->size);
}

static void add_argv(struct buffer *out, const struct block *strings)
{
	struct cursor rest = cursor_over((struct bytes){strings->data, strings->size}, false);
	AUTO(buffer_free) struct buffer line = {0};

	json_open_array(out, "strings");
	for (const char *word; (word = next_name(&rest));) {
		json_string(out, NULL, word);
		buffer_add_text(&line, line.size ? " " : "");
		text_add_shell_word(&line, word);
	}
	json_close_array(out);
	json_string(out, "text", buffer_text(&line));
}

static void add_listed(struct buffer *out, const struct call *call, bool is_polled)
{
	json_open_array(out, "descriptors");
	for (unsigned i = 0; i < call->listed_count; i++) {
		json_open_object(out, NULL);
		json_signed(out, "fd", call->listed[i].fd);
		add_block(out, "path", call->listed[i].path);
		if (is_polled) {
			open_name(out, "events");
			poll_events_add_names(out, call, call->listed[i].events);
			close_name(out);
		}
		json_close_object(out);
	}
	json_close_array(out);
}

static bool add_names(struct buffer *out, const struct call *call, unsigned index)
{
	size_t start = out->size;

	open_name(out, "text");
	bool has_names = argument_add_names(out, call, index);

	close_name(out);
	if (!has_names)
		out->size = start;
	return has_names;
}

static void add_argument(struct buffer *out, const struct call *call, unsigned index)
{
	struct parameter parameter = argument_parameter(call, index);
	const struct call_argument *argument = &call->arguments[index];
	enum argument_kind kind = parameter.kind;

	json_open_object(out, NULL);
	json_string(out, "name", parameter.name);
	json_hex(out, "value", argument->value);
	if (kind == ARGUMENT_ARGV && argument->text)
		add_argv(out, argument->text);
	else if ((kind == ARGUMENT_POLLED || kind == ARGUMENT_PAIR) && call->listed_count)
		add_listed(out, call, kind == ARGUMENT_POLLED);
	else
		add_block(out, add_names(out, call, index) ? "path" : "text", argument->text);
	if ((kind == ARGUMENT_ADDRESS || kind == ARGUMENT_PEER) && argument->text)
		json_optional_string(
			out, "family",
			constant_name(constants_of(call->abi, "family"), call->family));
	if (argument->is_cut)
		json_bool(out, "cut", true);
	json_close_object(out);
}

static void print_call(struct buffer *out, struct syscalls_style style, const struct call *call)
{
	(void)style;
	json_open_line(out, "syscall");
	json_string(out, "target", call->target->name);
	json_string(out, "name", call->name);
	json_unsigned(out, "time", call->time);
	if (call_has_duration(call))
		json_unsigned(out, "duration", call->duration);
	add_task(out, call->cpu, call->pid, call->tid, call->comm);
	json_open_array(out, "args");
	for (unsigned i = 0, count = argument_count(call); i < count; i++) {
		if (argument_is_used(call, i))
			add_argument(out, call, i);
	}
	json_close_array(out);
	if (call->has_result)
		json_signed(out, "result", call->result);
	add_block(out, "path", call->result_path);
	if (call_error(call)) {
		open_name(out, "errno");
		error_add_name(out, call->abi, call_error(call));
		close_name(out);
	}
	if (call->stack.count)
		stack_add_json(out, call->stack);
	json_close_line(out);
}

static void open_event(struct buffer *out, const char *type, const struct record *record,
		       unsigned signal)
{
	json_open_line(out, type);
	json_string(out, "target", record->target->name);
	json_unsigned(out, "time", record->time);
	add_task(out, record->cpu, record->pid, record->tid, record->comm);
	if (signal) {
		open_name(out, "signal");
		signal_add_name(out, record->target->architecture, signal);
		close_name(out);
	}
}

static void print_signal(struct buffer *out, struct syscalls_style style,
			 const struct record *record, unsigned signal)
{
	(void)style;
	open_event(out, "signal", record, signal);
	json_close_line(out);
}

static void print_ended(struct buffer *out, struct syscalls_style style,
			const struct record *record, struct thread_end end)
{
	(void)style;
	open_event(out, "exit", record, end.signal);
	if (!end.signal)
		json_unsigned(out, "status", end.status);
	if (end.dumped_core)
		json_bool(out, "core", true);
	json_close_line(out);
}

static void print_summary(struct buffer *out, struct syscalls_style style,
			  const struct call_total *totals, size_t count)
{
	(void)style;
	for (const struct call_total *total = totals; total < totals + count; total++) {
		const struct span_group *group = total->group;

		json_open_line(out, "summary");
		json_string(out, "target", group->target->name);
		json_string(out, "kind", span_kind_names[group->kind]);
		json_string(out, "name", total->name);
		for (enum span_figure figure = 0;
		     figure < (group->lengths.count ? FIGURE_END : FIGURE_MEAN); figure++)
			json_unsigned(out, span_figure_names[figure], span_figure(group, figure));
		json_unsigned(out, "unpaired", group->unpaired);
		json_unsigned(out, "errors", total->errors);
		json_close_line(out);
	}
}

const struct syscalls_printer syscalls_as_jsonl = {print_call, print_signal, print_ended,
						   print_summary};
