/* Prints an event by running the steps of its compiled print format. */
#include "host/base/text.h"
#include "host/decode/text/pointer.h"
#include "host/decode/text/program.h"

static void print_converted(const struct step *step, struct evaluation *evaluation,
			    struct buffer *out)
{
	const struct formats *formats = evaluation->formats;
	struct conversion conversion = step->conversion;
	size_t start = out->size;

	if (step->width)
		conversion_set_width(&conversion, evaluate_number(step->width, evaluation));
	if (step->precision)
		conversion_set_precision(&conversion, evaluate_number(step->precision, evaluation));
	if (conversion.letter == 's') {
		evaluate_text(step->value, evaluation, out);
		conversion_fit_text(&conversion, start, out);
	} else if (conversion.letter != 'p') {
		conversion_print_number(&conversion, evaluate_number(step->value, evaluation), out);
	} else if (!pointer_reads_memory(&conversion)) {
		pointer_print_value(formats, &conversion, evaluate_number(step->value, evaluation),
				    out);
	} else if (!pointer_print_memory(formats, &conversion,
					 evaluate_memory(step->value, evaluation), out)) {
		evaluation->unknown = true;
	}
}

/* Eight hex digits, one a byte, the leading one highest. */
static inline uint64_t hex_digits(uint32_t value)
{
	uint64_t spread = value;

	spread = (spread | spread << 16) & UINT64_C(0x0000ffff0000ffff);
	spread = (spread | spread << 8) & UINT64_C(0x00ff00ff00ff00ff);
	spread = (spread | spread << 4) & UINT64_C(0x0f0f0f0f0f0f0f0f);
	uint64_t letters =
		(spread + UINT64_C(0x0606060606060606)) >> 4 & UINT64_C(0x0101010101010101);

	return spread + UINT64_C(0x3030303030303030) + letters * ('a' - '0' - 10);
}

static inline void add_padded_hex(struct buffer *out, uint64_t value, int width)
{
	int length = MAX((67 - __builtin_clzll(value | 1)) / 4, width);
	char *to = buffer_room(out, 16);

	value <<= 64 - 4 * length;
	store_u64(to, hex_digits((uint32_t)(value >> 32)), true);
	store_u64(to + 8, hex_digits((uint32_t)value), true);
	out->size += (size_t)length;
}

static inline void add_literal(struct buffer *out, const char *literal, size_t length)
{
	char *to = buffer_room(out, length + LITERAL_BLOCK);

	memcpy(to, literal, LITERAL_BLOCK);
	for (size_t at = LITERAL_BLOCK; at < length; at += LITERAL_BLOCK)
		memcpy(to + at, literal + at, LITERAL_BLOCK);
	out->size += length;
}

static inline void print_string_field(const struct field *field, struct evaluation *evaluation,
				      struct buffer *out)
{
	struct bytes text = field_bytes(field, evaluation->event);

	if (text.data)
		buffer_add(out, text.data, strnlen((const char *)text.data, text.size));
	else
		evaluation->unknown = true;
}

static inline void print_comm(const struct field *field, struct evaluation *evaluation,
			      struct buffer *out)
{
	const char *comm = (const char *)evaluation->event.data + field->offset;

	if ((size_t)field->offset + COMM_SIZE > evaluation->event.size) {
		evaluation->unknown = true;
		return;
	}
	memcpy(buffer_room(out, COMM_SIZE), comm, COMM_SIZE);
	out->size += strnlen(comm, COMM_SIZE);
}

static inline uint64_t number_of(const struct step *step, struct evaluation *evaluation)
{
	const struct field_window *window = &step->window;

	if (window->end > evaluation->event.size)
		return evaluate_number(step->value, evaluation);
	uint64_t word = load_u64(evaluation->event.data + window->end - sizeof(word),
				 evaluation->formats->big_endian);

	return (uint64_t)((int64_t)(word << window->left) >> window->right) & window->mask;
}

/* Most numbers in events are small. */
static inline void add_decimal(struct buffer *out, uint64_t value, bool is_signed)
{
	if (value < 1000) {
		uint32_t small = (uint32_t)value, length = 1U + (small > 9) + (small > 99);
		uint32_t digits = small / 100 | small / 10 % 10 << 8 | small % 10 << 16;

		store_u32(buffer_room(out, 4), (digits | 0x303030) >> 8 * (3 - length),
			  LITTLE_ENDIAN_ORDER);
		out->size += length;
	} else if (is_signed && (int64_t)value < 0) {
		text_add_signed(out, (int64_t)value);
	} else {
		text_add_unsigned(out, value);
	}
}

void print_steps(const struct text_program *program, struct bytes event, struct buffer *out)
{
	struct evaluation evaluation = {.formats = program->format->owner, .event = event};

	for (const struct step *step = program->steps;; step++) {
		add_literal(out, step->literal, step->literal_length);
		size_t start = out->size;

		switch (step->kind) {
		case STEP_END:
			return;
		case STEP_DECIMAL:
			add_decimal(out, number_of(step, &evaluation),
				    step->conversion.type.is_signed);
			break;
		case STEP_HEX:
			add_padded_hex(out, number_of(step, &evaluation), step->conversion.width);
			break;
		case STEP_SYMBOL:
			print_symbol(evaluation.formats, number_of(step, &evaluation), false, out);
			break;
		case STEP_COMM:
			print_comm(&step->value->field, &evaluation, out);
			break;
		case STEP_STRING_FIELD:
			print_string_field(&step->value->field, &evaluation, out);
			break;
		case STEP_TEXT:
			evaluate_text(step->value, &evaluation, out);
			break;
		case STEP_GENERAL:
			print_converted(step, &evaluation, out);
			break;
		}
		if (evaluation.unknown) {
			evaluation.unknown = false;
			out->size = start;
			buffer_add_text(out, UNKNOWN_TEXT);
		}
	}
}

static void print_field(const struct field *field, struct bytes event, struct buffer *out)
{
	struct bytes bytes = field_bytes(field, event);
	size_t each = field->element_size;

	if (!bytes.data) {
		buffer_add_text(out, UNKNOWN_TEXT);
	} else if (field->kind == FIELD_STRING) {
		buffer_add(out, bytes.data, bytes.size);
	} else if (field->kind == FIELD_ARRAY) {
		buffer_add_char(out, '{');
		for (size_t at = 0; at + each <= bytes.size; at += each) {
			buffer_add_text(out, at ? ",0x" : "0x");
			text_add_hex(out, load_uint(bytes.data + at, each, field->big_endian));
		}
		buffer_add_char(out, '}');
	} else if (field->is_pointer) {
		buffer_add_text(out, "0x");
		text_add_hex(out, load_uint(bytes.data, each, field->big_endian));
	} else if (field->is_signed) {
		text_add_signed(out, (int64_t)field_number(field, event));
	} else {
		text_add_unsigned(out, field_number(field, event));
	}
}

void print_fields(const struct text_program *program, struct bytes event, struct buffer *out)
{
	const struct format_details *details = program->format->details;

	for (size_t i = details->common_count; i < details->field_count; i++) {
		if (i > details->common_count)
			buffer_add_char(out, ' ');
		buffer_add_text(out, details->fields[i].name);
		buffer_add_char(out, '=');
		print_field(&details->fields[i], event, out);
	}
}

static const struct text_program *make_program(struct format *format)
{
	struct arena *arena = &format->owner->arena;
	struct text_program *program = arena_allocate(arena, sizeof(*program));
	const char *print_format = (const char *)format->details->print_format.data;

	program->format = format;
	if (!program_for_record(program))
		program_compile(program, print_format ?: "");
	AUTO_FREE char *named = format_text("%s: ", format->name);
	const char *label = program->label ?: named;

	program->label_length = strlen(label);
	program->label = memcpy(arena_allocate(arena, program->label_length + LITERAL_BLOCK), label,
				program->label_length);
	return program;
}

static __attribute__((noinline)) const struct text_program *prepare_program(struct format *format)
{
	format_prepare(format);
	pthread_mutex_lock(&format->owner->lock);
	const struct text_program *program = format->details->program ?: make_program(format);

	format->details->program = program;
	pthread_mutex_unlock(&format->owner->lock);
	return program;
}

static inline const struct text_program *program_of(struct format *format)
{
	return atomic_load_explicit(&format->details->program, memory_order_acquire)
		       ?: prepare_program(format);
}

static inline void run(const struct text_program *program, struct bytes event, struct buffer *out)
{
	size_t start = out->size;

	program->print(program, event, out);
	if (out->size > start && out->data[out->size - 1] == '\n')
		out->size--;
}

void format_print(struct format *format, struct bytes event, struct buffer *out)
{
	run(program_of(format), event, out);
}

void format_print_named(struct format *format, struct bytes event, struct buffer *out)
{
	const struct text_program *program = program_of(format);

	if (program->print_label)
		program->print_label(program, event, out);
	else
		add_literal(out, program->label, program->label_length);
	run(program, event, out);
	if (program->suffix)
		buffer_add_text(out, program->suffix);
}

bool format_needs_btf(struct format *format)
{
	return program_of(format)->needs_enums;
}

bool format_needs_kallsyms(struct format *format)
{
	return program_of(format)->needs_symbols;
}
