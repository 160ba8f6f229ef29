#include "host/base/text.h"
#include "host/views/graph/printer.h"

static inline struct bytes function_label(struct graph_printer *printer,
					  const struct call_function *function)
{
	struct bytes *label = vector_slot(&printer->function_labels, function->id);

	if (!label->data) {
		ADD_LITERAL(&printer->scratch, "{\"type\":\"call\"");
		ADD_STRING(&printer->scratch, "function", function->name);
		if (function->module)
			ADD_STRING(&printer->scratch, "module", function->module);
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
	ADD_STRING(text, "call_site", site->name);
	ADD_LITERAL(text, ",\"inlined_into\":[");
	for (size_t i = site->inlined_count; i--;) {
		json_add_string(text, site->inlined[i]->function ?: "");
		if (i)
			buffer_add_char(text, ',');
	}
	buffer_add_char(text, ']');
	return *label = graph_keep_label(printer);
}

static inline void add_place(struct buffer *out, const struct call *call, struct bytes task)
{
	ADD_NUMBER(out, "depth", (uint64_t)call_kernel_depth(call));
	if (call->cpu >= 0)
		ADD_NUMBER(out, "cpu", (uint64_t)call->cpu);
	buffer_add(out, task.data, task.size);
	ADD_NUMBER(out, "time", call->time);
}

static inline void add_site(struct graph_printer *printer, const struct call_tree *tree,
			    const struct call *call, struct buffer *out)
{
	if (call->site) {
		struct bytes label = site_label(printer, call->site);

		buffer_add(out, label.data, label.size);
		if (call->site_guessed)
			ADD_LITERAL(out, ",\"site_guessed\":true");
	} else {
		ADD_LITERAL(out, ",\"inlined_into\":[]");
	}
	if (call->return_address && (!call->site || call->site->address != call->return_address))
		ADD_STRING(out, "returns_to",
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
		ADD_NUMBER(out, "duration", call->duration);
		ADD_NUMBER(out, "self", call->self);
	}
	add_site(printer, tree, call, out);
	if (call->data_size) {
		ADD_LITERAL(out, ",\"arguments\":");
		arguments_add(&printer->prototypes, call->function, call_data(tree, call), true,
			      out);
	}
	if (call->has_return_value) {
		ADD_LITERAL(out, ",\"return_value\":\"0x");
		text_add_hex(out, call->return_value);
		buffer_add_char(out, '"');
	}
	if (call->entry_missing)
		ADD_LITERAL(out, ",\"entry_missing\":true");
	ADD_LITERAL(out, "}\n");
}

static void print_note(struct buffer *out, const struct call_tree *tree, const struct call *note,
		       struct bytes task)
{
	struct bytes line = call_data(tree, note);

	if (line.size) {
		buffer_add(out, line.data, line.size - strlen("}\n"));
		if (tree->tid >= 0)
			ADD_NUMBER(out, "depth", (uint64_t)call_kernel_depth(note));
		ADD_LITERAL(out, "}\n");
	}
	if (note->state == CALL_GAP) {
		ADD_LITERAL(out, "{\"type\":\"gap\"");
		add_place(out, note, task);
		ADD_LITERAL(out, "}\n");
	}
}

void graph_print_jsonl(struct graph_printer *printer, const struct call_tree *tree)
{
	AUTO(buffer_free) struct buffer task = {0};

	ADD_STRING(&task, "target", tree->target->name);
	if (tree->pid >= 0)
		ADD_NUMBER(&task, "pid", (uint64_t)tree->pid);
	if (tree->tid >= 0) {
		ADD_NUMBER(&task, "tid", (uint64_t)tree->tid);
		ADD_STRING(&task, "comm", tree->comm);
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
