/* The function graph as indented text, with the inlined callers. */
#include <inttypes.h>

#include "host/base/terminal.h"
#include "host/base/text.h"
#include "host/views/graph/columns.h"
#include "host/views/graph/printer.h"

/* The state while one tree of calls is printed. */
struct tree_printer {
	struct graph_printer *printer;
	const struct call_tree *tree;
	struct buffer *out;
	struct graph_columns columns;
	bool colour;
	/* Of the line before: an inlined frame has no times of its own. */
	uint64_t time;
	int cpu;
};

static inline void start_line(struct tree_printer *state, uint64_t time, int cpu, uint64_t duration,
			      int indent)
{
	state->time = time;
	state->cpu = cpu;
	graph_columns_add(&state->columns, state->out, time, cpu, duration, indent);
}

static inline void add_function_name(struct tree_printer *state,
				     const struct call_function *function)
{
	struct graph_printer *printer = state->printer;
	struct bytes *label = vector_slot(&printer->function_labels, function->id);

	if (!label->data) {
		text_add_printable_string(&printer->scratch, function->name);
		if (function->module) {
			ADD_LITERAL(&printer->scratch, " [");
			text_add_printable_string(&printer->scratch, function->module);
			buffer_add_char(&printer->scratch, ']');
		}
		*label = graph_keep_label(printer);
	}
	buffer_add(state->out, label->data, label->size);
}

static void add_comment(struct tree_printer *state, enum style style, struct bytes text)
{
	style_add(state->out, state->colour, style);
	ADD_LITERAL(state->out, "/* ");
	buffer_add(state->out, text.data, text.size);
	ADD_LITERAL(state->out, " */");
	style_add(state->out, state->colour, STYLE_PLAIN);
}

static void add_remark(struct tree_printer *state, enum style style, const char *text)
{
	buffer_add_char(state->out, ' ');
	add_comment(state, style, (struct bytes){(const uint8_t *)text, strlen(text)});
}

static void add_site(struct tree_printer *state, const struct call_site *site)
{
	struct graph_printer *printer = state->printer;
	struct bytes *label = vector_slot(&printer->site_labels, site->id);
	const struct stack_frame *frame = site->inlined ? site->inlined[0] : NULL;

	if (!label->data) {
		ADD_LITERAL(&printer->scratch, "<-");
		text_add_printable_string(&printer->scratch, site->name);
		if (frame && frame->file) {
			buffer_add_char(&printer->scratch, ' ');
			text_add_printable_string(&printer->scratch, frame->file);
			buffer_printf(&printer->scratch, ":%u", frame->line);
		}
		*label = graph_keep_label(printer);
	}
	buffer_add_char(state->out, ' ');
	add_comment(state, STYLE_DIM, *label);
}

static inline void add_outcome(struct tree_printer *state, const struct call *call)
{
	if (call->has_return_value && state->printer->settings->show_return_values) {
		ADD_LITERAL(state->out, " /* ret=0x");
		text_add_hex(state->out, call->return_value);
		ADD_LITERAL(state->out, " */");
	}
}

static inline uint64_t duration_of(const struct call *call)
{
	return call->state == CALL_RETURNED ? call->duration : NO_DURATION;
}

static inline void print_entry(struct tree_printer *state, const struct call *call, int indent,
			       bool is_leaf)
{
	struct graph_printer *printer = state->printer;
	struct buffer *out = state->out;

	start_line(state, call->time, call->cpu, duration_of(call), indent);
	add_function_name(state, call->function);
	buffer_add_char(out, '(');
	if (call->data_size)
		arguments_add(&printer->prototypes, call->function, call_data(state->tree, call),
			      false, out);
	if (is_leaf)
		ADD_LITERAL(out, ");");
	else
		ADD_LITERAL(out, ") {");
	if (printer->settings->show_sites && call->site)
		add_site(state, call->site);
	if (call->site_guessed && (printer->settings->show_sites || call->site->inlined_count))
		add_remark(state, STYLE_DIM, "site guessed");
	add_outcome(state, call);
	if (call->entry_missing && calls_have_entries(printer->calls))
		add_remark(state, STYLE_RED, "entry not recorded");
	buffer_add_char(out, '\n');
}

static inline void print_exit(struct tree_printer *state, const struct call *call, int indent)
{
	if (call->state == CALL_RETURNED)
		start_line(state, call->exit_time, call->exit_cpu,
			   call->continued ? call->duration : NO_DURATION, indent);
	else
		start_line(state, state->time, state->cpu, NO_DURATION, indent);
	ADD_LITERAL(state->out, "} /* ");
	add_function_name(state, call->function);
	ADD_LITERAL(state->out, " */");
	if (call->continued)
		add_outcome(state, call);
	if (call->state != CALL_RETURNED && !call->entry_missing)
		add_remark(state, STYLE_RED, "exit not recorded");
	buffer_add_char(state->out, '\n');
}

static inline const struct stack_frame *inlined_at(const struct call_site *site,
						   size_t from_outside)
{
	return site->inlined[site->inlined_count - 1 - from_outside];
}

static inline size_t shared_frames(const struct graph_level *level, const struct call_site *site)
{
	size_t most = site ? MIN(level->inlined_count, site->inlined_count) : 0, count = 0;

	if (site == level->site)
		return most;
	while (count < most &&
	       inlined_at(level->site, count)->instance == inlined_at(site, count)->instance)
		count++;
	return count;
}

static inline void close_inlined(struct tree_printer *state, struct graph_level *level, size_t kept)
{
	for (; level->inlined_count > kept; level->inlined_count--) {
		start_line(state, state->time, state->cpu, NO_DURATION,
			   level->indent + (int)level->inlined_count);
		ADD_LITERAL(state->out, "}\n");
	}
}

static inline void add_inlined_name(struct tree_printer *state, const struct stack_frame *frame)
{
	struct graph_printer *printer = state->printer;
	struct bytes *label = vector_slot(&printer->frame_labels, frame->function_id);

	if (!label->data) {
		style_add(&printer->scratch, state->colour, STYLE_CYAN);
		text_add_printable_string(&printer->scratch, frame->function ?: "[unknown]");
		ADD_LITERAL(&printer->scratch, "() (inlined)");
		style_add(&printer->scratch, state->colour, STYLE_PLAIN);
		ADD_LITERAL(&printer->scratch, " {\n");
		*label = graph_keep_label(printer);
	}
	buffer_add(state->out, label->data, label->size);
}

static inline void open_inlined(struct tree_printer *state, struct graph_level *level,
				const struct call *call)
{
	level->site = call->site;
	while (call->site && level->inlined_count < call->site->inlined_count) {
		const struct stack_frame *frame = inlined_at(call->site, level->inlined_count++);

		if (call->continued)
			continue;
		start_line(state, call->time, call->cpu, NO_DURATION,
			   level->indent + (int)level->inlined_count);
		add_inlined_name(state, frame);
	}
}

/* A call that is still open leaves itself and the frames around it for the next tree to close. */
static inline void close_levels(struct tree_printer *state, int32_t parent)
{
	__typeof__(state->printer->levels) *levels = &state->printer->levels;

	for (; vector_last(levels).call != parent; levels->count--) {
		struct graph_level *level = &vector_last(levels);
		const struct call *call = &state->tree->calls.items[level->call];

		close_inlined(state, level, 0);
		if (call->state == CALL_OPEN)
			level[-1].inlined_count = 0;
		else
			print_exit(state, call, level->indent);
	}
}

static inline int indent_of(const struct graph_level *level, const struct call *call)
{
	return level->indent + (int)level->inlined_count +
	       MAX(call_kernel_depth(call) - level->depth, 1);
}

/* An event is inside the inlined frames that the calls before and after it share. */
static const struct call_site *site_after(const struct call_tree *tree, const struct call *note)
{
	for (const struct call *call = note; call < tree->calls.items + tree->calls.count; call++) {
		if (call->state != CALL_NOTE || call->parent != note->parent)
			return call->parent == note->parent ? call->site : NULL;
	}
	return NULL;
}

static void print_note(struct tree_printer *state, struct graph_level *level,
		       const struct call *note)
{
	static const char unknown_gap[] = "gap: calls are missing here";
	const struct call_tree *tree = state->tree;
	struct bytes text = call_data(tree, note);
	bool follows_note = note != tree->calls.items && note[-1].state == CALL_NOTE &&
			    note[-1].parent == note->parent;

	if (note->state == CALL_GAP)
		close_inlined(state, level, 0);
	else if (!follows_note)
		close_inlined(state, level, shared_frames(level, site_after(tree, note)));
	start_line(state, note->time, note->cpu, NO_DURATION, indent_of(level, note));
	add_comment(state, note->state == CALL_GAP || tree->tid < 0 ? STYLE_RED : STYLE_GREEN,
		    text.size ? text
			      : (struct bytes){(const uint8_t *)unknown_gap, strlen(unknown_gap)});
	buffer_add_char(state->out, '\n');
}

static inline void print_call(struct tree_printer *state, struct graph_level *level,
			      const struct call *call)
{
	const struct call_tree *tree = state->tree;
	int32_t index = (int32_t)(call - tree->calls.items);
	bool is_leaf = call->state == CALL_RETURNED && !call->continued &&
		       (call == &vector_last(&tree->calls) || call[1].parent != index);

	close_inlined(state, level, shared_frames(level, call->site));
	open_inlined(state, level, call);
	int indent = indent_of(level, call);

	if (!call->continued)
		print_entry(state, call, indent, is_leaf);
	if (!is_leaf)
		vector_push(&state->printer->levels,
			    (struct graph_level){.call = index,
						 .depth = call_kernel_depth(call),
						 .indent = indent});
}

void graph_print_text(struct graph_printer *printer, const struct call_tree *tree)
{
	struct output *output = printer->analysis->output;
	struct tree_printer state = {
		.printer = printer,
		.tree = tree,
		.out = &output->buffer,
		.columns = {.tree = tree, .name_target = graph_has_several_targets(printer)},
		.colour = output->colour,
		.time = tree->calls.items->time,
		.cpu = tree->calls.items->cpu,
	};

	if (!printer->has_heading)
		graph_columns_add_heading(state.out);
	printer->has_heading = true;
	printer->levels.count = 0;
	vector_push(&printer->levels,
		    (struct graph_level){.call = CALL_NO_PARENT, .depth = -1, .indent = -1});
	vector_for_each(call, &tree->calls) {
		close_levels(&state, call->parent);
		if (call->function)
			print_call(&state, &vector_last(&printer->levels), call);
		else
			print_note(&state, &vector_last(&printer->levels), call);
		if (!output_pace(output))
			break;
	}
	close_levels(&state, CALL_NO_PARENT);
	close_inlined(&state, printer->levels.items, 0);
	buffer_free(&state.columns.text);
}

void graph_describe_record(struct graph_printer *printer, const struct record *record,
			   struct buffer *out)
{
	struct buffer *text = &printer->scratch;

	if (record->type == RECORD_EVENT) {
		format_print_named(record->event->format, record->payload, text);
	} else if (record->type != RECORD_LOST) {
		buffer_printf(text, "%s: period=%" PRIu64, record->event->name, record->period);
	} else {
		ADD_LITERAL(text, "gap: LOST ");
		if (record->loss_count)
			buffer_printf(text, "%" PRIu64 " ", record->loss_count);
		buffer_printf(text, "%s: %s", loss_cause_unit(record->loss_cause),
			      loss_cause_name(record->loss_cause));
	}
	text_add_printable(out, text->data, text->size);
	text->size = 0;
}
