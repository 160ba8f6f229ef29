/* One field of an event: its line in the format file, and its bytes in an event. */
#include "host/decode/text/c_type.h"

#include <stdio.h>
#include <traceevent/event-parse.h>

enum {
	MAX_FIELD_LINE = 1024
};

/* libtraceevent's parser keeps its input in globals. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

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

static bool add_name(struct lexer *lexer, struct buffer *out)
{
	if (lexer->kind != TOKEN_NAME || lexer_is(lexer, "__attribute__"))
		return false;
	buffer_printf(out, " %.*s", (int)lexer->length, lexer->text);
	lexer_advance(lexer);
	return true;
}

/* "TYPE NAME", "TYPE NAME[BOUNDS]" or "TYPE[] NAME". Of the bounds, only a first number is kept. */
static bool add_declaration(const char *text, struct buffer *out)
{
	struct lexer lexer = lexer_over(text);
	bool named = false, typed = false;

	if (!add_name(&lexer, out))
		return false;
	for (;;) {
		if (lexer_accept(&lexer, "*"))
			buffer_add_text(out, " *");
		else if (!add_name(&lexer, out))
			break;
		named = out->data[out->size - 1] != '*';
		typed = true;
	}
	for (bool first = true; typed && lexer_accept(&lexer, "["); first = false) {
		if (first)
			buffer_printf(out, "[%.*s]", (int)strspn(lexer.text, "0123456789"),
				      lexer.text);
		lexer_skip_to(&lexer, "");
		lexer_advance(&lexer);
	}
	named |= add_name(&lexer, out);
	return named && lexer.kind == TOKEN_END;
}

/*
 * libtraceevent leaks memory on a malformed field and can crash on a print format. So it gets one
 * well-formed field at a time, in a format of its own.
 */
static bool isolate_field(const char *line, size_t length, struct buffer *out)
{
	AUTO_FREE char *copy = duplicate(line, MIN(length, MAX_FIELD_LINE));
	char *declaration = strchr(copy, ':'), *end = declaration ? strchr(declaration, ';') : NULL;
	unsigned offset, size, is_signed = 0;

	if (!end ||
	    sscanf(end, "; offset:%9u; size:%9u; signed:%1u", &offset, &size, &is_signed) < 2)
		return false;
	*end = '\0';
	buffer_add_text(out, "name: x\nID: 1\nformat:\n\tfield:");
	bool good = add_declaration(declaration + 1, out);

	buffer_printf(out, ";\toffset:%u;\tsize:%u;\tsigned:%u;\n\n\nprint fmt: \"\"\n", offset,
		      size, is_signed);
	return good;
}

bool field_parse(struct formats *formats, const char *line, size_t length, struct field *field)
{
	AUTO(buffer_free) struct buffer text = {0};

	if (!isolate_field(line, length, &text))
		return false;
	struct tep_event *event = NULL;

	pthread_mutex_lock(&parser_lock);
	struct tep_handle *parser = tep_alloc();

	if (parser)
		tep_parse_format(parser, &event, text.data, text.size, "");
	const struct tep_format_field *parsed = event ? event->format.common_fields : NULL;
	bool good =
		parsed && parsed->name && parsed->type && parsed->offset >= 0 && parsed->size >= 0;

	if (good)
		*field = adopt_field(formats, parsed);
	tep_free(parser);
	pthread_mutex_unlock(&parser_lock);
	return good;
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
