#include "host/base/text.h"
#include "host/views/report/line.h"

/* As a string, since many readers of JSON keep only 53 bits of a number. */
static void add_address(struct buffer *out, uint64_t address)
{
	ADD_LITERAL(out, "\"0x");
	text_add_hex(out, address);
	buffer_add_char(out, '"');
}

static void add_symbol(struct buffer *out, const struct stack_frame *frame)
{
	if (frame->function)
		ADD_STRING(out, "function", frame->function);
	if (frame->function && !frame->inlined)
		ADD_NUMBER(out, "offset", frame->function_offset);
	if (frame->module)
		ADD_STRING(out, "module", frame->module);
	if (frame->file)
		ADD_STRING(out, "file", frame->file);
	if (frame->file && frame->line)
		ADD_NUMBER(out, "line", frame->line);
	if (frame->inlined)
		ADD_LITERAL(out, ",\"inlined\":true");
	if (frame->kernel)
		ADD_LITERAL(out, ",\"kernel\":true");
}

void report_frame_json(struct buffer *out, const struct stack_frame *frame)
{
	ADD_LITERAL(out, "{\"address\":");
	add_address(out, frame->address);
	add_symbol(out, frame);
	buffer_add_char(out, '}');
}

void report_opening_json(struct buffer *out, enum record_type type, const struct target *target)
{
	static const char *const types[] = {
		[RECORD_EVENT] = "event",
		[RECORD_SAMPLE] = "sample",
		[RECORD_COUNTERS] = "counters",
		[RECORD_LOST] = "lost",
	};

	ADD_LITERAL(out, "{\"type\":");
	text_add_json(out, types[type], strlen(types[type]));
	ADD_STRING(out, "target", target->name);
}

static inline void add_number(struct buffer *out, const struct field *field, uint64_t value)
{
	if (field->is_signed)
		text_add_signed(out, (int64_t)value);
	else
		text_add_unsigned(out, value);
}

static void add_array(struct buffer *out, const struct field *field, struct bytes bytes)
{
	unsigned size = field->element_size;

	if (size != 2 && size != 4 && size != 8)
		size = 1;
	buffer_add_char(out, '[');
	for (size_t at = 0; at + size <= bytes.size; at += size) {
		uint64_t value = load_uint(bytes.data + at, size, field->big_endian);

		if (at)
			buffer_add_char(out, ',');
		add_number(out, field, field->is_signed ? sign_extend(value, size) : value);
	}
	buffer_add_char(out, ']');
}

static inline void add_field(struct buffer *out, const struct field *field, struct bytes payload)
{
	if (field->kind == FIELD_NUMBER)
		return add_number(out, field, field_number(field, payload));
	struct bytes bytes = field_bytes(field, payload);

	if (field->kind == FIELD_STRING)
		text_add_json(out, (const char *)bytes.data, bytes.size);
	else
		add_array(out, field, bytes);
}

static void add_event(struct buffer *out, const struct line *line, struct buffer *scratch)
{
	const struct event_labels *labels = line->labels;

	scratch->size = 0;
	format_print(labels->event->format, line_payload(line), scratch);
	ADD_LITERAL(out, ",\"text\":");
	text_add_json(out, scratch->data, scratch->size);
	ADD_LITERAL(out, ",\"fields\":{");
	for (size_t i = 0; i < labels->field_count; i++) {
		snippet_add(out, labels->field_keys[i]);
		add_field(out, &labels->fields[i], line_payload(line));
	}
	buffer_add_char(out, '}');
}

static void add_counters(struct buffer *out, const struct line_details *details)
{
	const struct line_counter *counters = details->counters;

	ADD_LITERAL(out, ",\"counters\":");
	for (size_t i = 0; i < details->counter_count; i++) {
		buffer_add_char(out, i ? ',' : '{');
		snippet_add(out, counters[i].labels->name);
		buffer_add_char(out, ':');
		text_add_unsigned(out, counters[i].total);
	}
	buffer_add_char(out, '}');
	if (counters[0].time_running < counters[0].time_enabled) {
		ADD_NUMBER(out, "time_enabled", counters[0].time_enabled);
		ADD_NUMBER(out, "time_running", counters[0].time_running);
	}
}

static void add_stack(struct buffer *out, const struct line_details *details)
{
	const struct snippet *const *frames = line_frames(details);

	ADD_LITERAL(out, ",\"stack\":[");
	for (size_t i = 0; i < details->frame_count; i++) {
		if (i)
			buffer_add_char(out, ',');
		snippet_add(out, frames[i]);
	}
	buffer_add_char(out, ']');
	ADD_STRING(out, "stack_end", stack_end_name(details->stack_end));
}

static void add_details(struct buffer *out, const struct line *line)
{
	const struct line_details *details = line_details(line);

	if (line->type == RECORD_LOST) {
		if (details->loss_count)
			ADD_NUMBER(out, "count", details->loss_count);
		ADD_STRING(out, "cause", loss_cause_name(details->loss_cause));
	}
	if (line->type == RECORD_SAMPLE) {
		ADD_NUMBER(out, "period", details->period);
		ADD_LITERAL(out, ",\"address\":");
		add_address(out, details->address);
	}
	if (details->place)
		add_symbol(out, details->place);
	if (details->counter_count)
		add_counters(out, details);
	if (details->has_stack)
		add_stack(out, details);
}

static inline void add_line(const struct report_style *style, struct buffer *out,
			    const struct line *line, struct buffer *scratch)
{
	if (line->type == RECORD_EVENT || line->type == RECORD_SAMPLE)
		snippet_add(out, line->labels->opening);
	else
		report_opening_json(out, line->type, line->target);
	if (line_counts_ticks(line))
		ADD_NUMBER(out, "ticks", line->time);
	else
		ADD_NUMBER(out, "time", line->time);
	if (style->wall && !line_counts_ticks(line))
		ADD_NUMBER(out, "wall", line->wall);
	if (line->cpu >= 0)
		ADD_NUMBER(out, "cpu", (uint64_t)line->cpu);
	if (line->pid >= 0)
		ADD_NUMBER(out, "pid", (uint64_t)line->pid);
	if (line->tid >= 0) {
		ADD_NUMBER(out, "tid", (uint64_t)line->tid);
		ADD_LITERAL(out, ",\"comm\":");
		text_add_json(out, line->comm, interned_size(line->comm));
	}
	if (line->buffer && line->buffer->name[0])
		ADD_STRING(out, "instance", line->buffer->name);
	if (line->labels) {
		ADD_LITERAL(out, ",\"event\":");
		snippet_add(out, line->labels->name);
	}
	if (line->type == RECORD_EVENT)
		add_event(out, line, scratch);
	if (line->has_details)
		add_details(out, line);
	ADD_LITERAL(out, "}\n");
}

void report_print_jsonl(const void *style, struct bytes batch, struct buffer *out)
{
	const struct report_style own_style = *(const struct report_style *)style;
	AUTO(buffer_free) struct buffer scratch = {0};

	lines_for_each(line, batch) add_line(&own_style, out, line, &scratch);
}
