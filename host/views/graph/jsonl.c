/* The function graph as JSON lines, one for each call. */
#include "host/views/graph/printer.h"

static inline struct bytes function_label(struct graph_printer *printer,
					  const struct call_function *function)
{
	struct bytes *label = vector_slot(&printer->function_labels, function->id);

	if (!label->data) {
		json_open_line(&printer->scratch, "call");
		json_string(&printer->scratch, "function", function->name);
		json_optional_string(&printer->scratch, "module", function->module);
		*label = graph_keep_label(printer);
	}
	return *label;
}

static inline struct bytes site_label(struct graph_printer *printer, const struct call_site *site)
{
	struct bytes *label = vector_slot(&printer->site_labels, site->id);
	struct buffer *text = &printer->scratch;

	if (label->data)
		return *label;
	json_string(text, "call_site", site->name);
	json_open_array(text, "inlined_into");
	for (size_t i = site->inlined_count; i--;)
		json_string(text, NULL, site->inlined[i]->function ?: "");
	json_close_array(text);
	return *label = graph_keep_label(printer);
}

static inline void add_place(struct buffer *out, const struct call *call, struct bytes task)
{
	json_unsigned(out, "depth", (uint64_t)call_kernel_depth(call));
	if (call->cpu >= 0)
		json_unsigned(out, "cpu", (uint64_t)call->cpu);
	buffer_add(out, task.data, task.size);
	json_unsigned(out, "time", call->time);
}

static inline void add_site(struct graph_printer *printer, const struct call_tree *tree,
			    const struct call *call, struct buffer *out)
{
	if (call->site) {
		struct bytes label = site_label(printer, call->site);

		buffer_add(out, label.data, label.size);
		if (call->site_guessed)
			json_bool(out, "site_guessed", true);
	} else {
		json_open_array(out, "inlined_into");
		json_close_array(out);
	}
	if (call->return_address && (!call->site || call->site->address != call->return_address))
		json_string(out, "returns_to",
			    calls_name_address(printer->calls, tree->target, call->return_address));
}

static inline void print_call(struct graph_printer *printer, const struct call_tree *tree,
			      const struct call *call, struct bytes task)
{
	struct buffer *out = printer->out;
	struct bytes opening = function_label(printer, call->function);

	buffer_add(out, opening.data, opening.size);
	add_place(out, call, task);
	if (call->state == CALL_RETURNED) {
		json_unsigned(out, "duration", call->duration);
		json_unsigned(out, "self", call->self);
	}
	add_site(printer, tree, call, out);
	if (call->data_size) {
		json_open_object(out, "arguments");
		arguments_add(&printer->prototypes, call->function, call_data(tree, call), true,
			      out);
		json_close_object(out);
	}
	if (call->has_return_value)
		json_hex(out, "return_value", call->return_value);
	if (call->entry_missing)
		json_bool(out, "entry_missing", true);
	json_close_line(out);
}

static void print_note(struct buffer *out, const struct call_tree *tree, const struct call *note,
		       struct bytes task)
{
	struct bytes line = call_data(tree, note);

	if (line.size) {
		buffer_add(out, line.data, line.size);
		json_reopen_line(out);
		if (tree->tid >= 0)
			json_unsigned(out, "depth", (uint64_t)call_kernel_depth(note));
		json_close_line(out);
	}
	if (note->state == CALL_GAP) {
		json_open_line(out, "gap");
		add_place(out, note, task);
		json_close_line(out);
	}
}

void graph_print_jsonl(struct graph_printer *printer, const struct call_tree *tree)
{
	AUTO(buffer_free) struct buffer task = {0};

	json_string(&task, "target", tree->target->name);
	if (tree->pid >= 0)
		json_unsigned(&task, "pid", (uint64_t)tree->pid);
	if (tree->tid >= 0) {
		json_unsigned(&task, "tid", (uint64_t)tree->tid);
		json_string(&task, "comm", tree->comm);
	}
	vector_for_each(call, &tree->calls) {
		if (!call->function)
			print_note(printer->out, tree, call, buffer_bytes(&task));
		else if (call->state != CALL_OPEN)
			print_call(printer, tree, call, buffer_bytes(&task));
		if (!output_pace(printer->analysis->output))
			return;
	}
}
