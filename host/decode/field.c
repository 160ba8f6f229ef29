/* An event's fields: libtraceevent reads their lines in the format file, and this file their bytes.
 */
#include "host/decode/joined_fields.h"
#include "host/decode/text/c_type.h"

#include <regex.h>
#include <traceevent/event-parse.h>

enum {
	MAX_FIELD_LINE = 1024,
	MAX_FIELDS = 1024
};

/*
 * libtraceevent stops at a malformed field and leaks memory, so it sees only lines of this shape:
 * "TYPE NAME", "TYPE NAME[N]" or "TYPE[] NAME", and then the numbers.
 */
#define WORD "[A-Za-z0-9_]+"
#define BOUND "\\[[0-9]*]"
#define NUMBER(key) "[ \t]*" key ":[0-9]+;"
#define FIELD_LINE                                                                                 \
	"^field( special)?: *" WORD "([ *]+" WORD ")+( *" BOUND "|[ *]*" BOUND " *" WORD           \
	")? *;" NUMBER("offset") NUMBER("size") "(" NUMBER("signed") ")?[ \t]*$"

static regex_t field_line;

static void compile_field_line(void)
{
	if (regcomp(&field_line, FIELD_LINE, REG_EXTENDED | REG_NOSUB) != 0)
		abort();
}

static bool is_word_size(uint32_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* libtraceevent guesses elements from the host's types, and takes every u8 array for text. */
static void classify(struct field *field, struct formats *formats, bool is_array, unsigned count)
{
	struct lexer lexer = lexer_over(field->type);
	struct c_type element = c_type_parse(&lexer, formats, false);

	field->is_pointer = element.is_pointer;
	if (!is_array && is_word_size(field->size)) {
		field->kind = FIELD_NUMBER;
		field->element_size = field->size;
		return;
	}
	field->element_size = element.size;
	if (!element.size && !field->dynamic && count && field->size && field->size % count == 0)
		field->element_size = field->size / count;
	if (!is_word_size(field->element_size))
		field->element_size = 1;
	bool is_text = strstr(field->type, "char") && !strstr(field->type, "signed char");

	field->kind = is_text && field->element_size == 1 ? FIELD_STRING : FIELD_ARRAY;
}

static struct field adopt_field(struct formats *formats, const struct tep_format_field *parsed)
{
	struct field field = {
		.name = arena_copy(&formats->arena, parsed->name, strlen(parsed->name)),
		.type = arena_copy(&formats->arena, parsed->type, strlen(parsed->type)),
		.offset = (uint32_t)parsed->offset,
		.size = (uint32_t)parsed->size,
		.is_signed = parsed->flags & TEP_FIELD_IS_SIGNED,
		.relative = starts_with(parsed->type, "__rel_loc"),
		.big_endian = formats->big_endian,
	};

	field.dynamic = field.relative || starts_with(parsed->type, "__data_loc");
	classify(&field, formats, field.dynamic || (parsed->flags & TEP_FIELD_IS_ARRAY),
		 parsed->arraylen);
	return field;
}

/* Bounds may be any C expression, and there may be several. Only a leading number is kept. */
static void simplify_bounds(char *line)
{
	char *open = strchr(line, '['), *close = open ? strrchr(open, ']') : NULL;

	if (close)
		memmove(open + 1 + strspn(open + 1, "0123456789"), close, strlen(close) + 1);
}

static bool add_if_well_formed(struct buffer *out, const char *text, size_t length)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	AUTO_FREE char *line = duplicate(text, MIN(length, MAX_FIELD_LINE));

	pthread_once(&once, compile_field_line);
	simplify_bounds(line);
	/* The library replaces some words that end in _PR_FMT with strings. */
	if (regexec(&field_line, line, 0, NULL, 0) != 0 || strstr(line, "_PR_FMT"))
		return false;
	buffer_add_text(out, line);
	buffer_add_char(out, '\n');
	return true;
}

/* Adds the lines of the fields, and returns what follows "print fmt:". */
static struct bytes split_format(const char *line, struct buffer *field_lines)
{
	static const char print_key[] = "print fmt:";

	for (size_t count = 0; *line;) {
		line += strspn(line, " \t\r\n");
		size_t length = strcspn(line, "\r\n");

		if (starts_with(line, print_key)) {
			line += strlen(print_key);
			return (struct bytes){(const uint8_t *)line, strlen(line)};
		}
		if (starts_with(line, "field") && count < MAX_FIELDS)
			count += add_if_well_formed(field_lines, line, length);
		line += length;
	}
	return (struct bytes){0};
}

static void adopt_fields(struct format *format, const struct tep_format_field *parsed, int count)
{
	struct format_details *details = format->details;

	details->fields =
		arena_allocate(&format->owner->arena, (size_t)count * sizeof(struct field));
	for (; parsed && count--; parsed = parsed->next) {
		if (parsed->offset < 0 || parsed->size < 0)
			continue;
		if (details->common_count == details->field_count &&
		    starts_with(parsed->name, "common_"))
			details->common_count++;
		details->fields[details->field_count++] = adopt_field(format->owner, parsed);
	}
	if (strstr(format->system, "probe"))
		details->field_count = details->common_count +
				       fields_join(details->fields + details->common_count,
						   details->field_count - details->common_count,
						   &format->owner->arena);
}

/*
 * The library never sees the print format, on which it can crash, nor the event's name, which it
 * refuses if there is a hyphen in it. Without a blank line among them, it lists all fields as
 * common.
 */
void fields_parse(struct format *format)
{
	AUTO(buffer_free) struct buffer text = {0};
	struct tep_handle *parser = tep_alloc();
	struct tep_event *event = NULL;

	buffer_add_text(&text, "name: event\nID: 1\nformat:\n");
	format->details->print_format = split_format((const char *)format->text.data, &text);
	buffer_add_text(&text, "\n\nprint fmt: \"\"\n");
	/* Only in the system "ftrace" does it accept the "field special:" of old kernels. */
	if (parser)
		tep_parse_format(parser, &event, text.data, text.size, "ftrace");
	if (event)
		adopt_fields(format, event->format.common_fields, event->format.nr_common);
	else
		adopt_fields(format, NULL, 0);
	tep_free(parser);
}

struct bytes field_bytes(const struct field *field, struct bytes event)
{
	size_t offset = field->offset, size = field->size;

	if (offset + size > event.size)
		return (struct bytes){0};
	if (field->dynamic) {
		uint32_t location =
			size == 4 ? load_u32(event.data + offset, field->big_endian) : 0;

		offset = (location & 0xffff) + (field->relative ? offset + size : 0);
		size = location >> 16;
		if (offset + size > event.size)
			return (struct bytes){0};
	} else if (!size) {
		size = event.size - offset;
	}
	if (field->kind == FIELD_STRING)
		size = strnlen((const char *)event.data + offset, size);
	return (struct bytes){event.data + offset, size};
}
