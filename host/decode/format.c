#include "host/decode/format_private.h"
#include "host/decode/text/c_type.h"

#include <ctype.h>
#include <traceevent/event-parse.h>

enum {
	MAX_FORMAT_ID = 65535,
	MAX_NAME_LENGTH = 255,
	MAX_FIELD_LINE = 1024,
	MAX_FIELDS = 1024,
};

/* libtraceevent's parser keeps its input in globals. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

struct formats *formats_new(bool big_endian, unsigned long_size, const char *machine)
{
	struct formats *formats = NEW(struct formats);

	formats->big_endian = big_endian;
	formats->long_size = long_size == 4 ? 4 : 8;
	formats->char_is_signed = machine && strstr(machine, "86");
	pthread_mutex_init(&formats->lock, NULL);
	return formats;
}

void formats_free(struct formats *formats)
{
	if (!formats)
		return;
	printk_table_free(&formats->printk);
	kernel_types_free(&formats->types);
	vector_free(&formats->all);
	vector_free(&formats->by_id);
	pthread_mutex_destroy(&formats->lock);
	arena_free(&formats->arena);
	free(formats);
}

/* Takes the next line, which must start with the key, and gives the word after that. */
static struct bytes take_heading(struct cursor *cursor, const char *key)
{
	while (cursor_left(cursor) && isspace(*cursor->at))
		cursor->at++;
	struct bytes found = cursor_bytes(cursor, strlen(key));

	if (!found.size || memcmp(found.data, key, found.size) != 0)
		return (struct bytes){0};
	while (cursor_left(cursor) && *cursor->at == ' ')
		cursor->at++;
	size_t length = 0;

	while (length < cursor_left(cursor) && cursor->at[length] > ' ')
		length++;
	return cursor_bytes(cursor, length);
}

static bool parse_id(struct bytes digits, uint32_t *id)
{
	*id = 0;
	for (size_t i = 0; i < digits.size; i++) {
		if (!isdigit(digits.data[i]) || *id > MAX_FORMAT_ID)
			return false;
		*id = *id * 10 + (digits.data[i] - '0');
	}
	return digits.size && *id <= MAX_FORMAT_ID;
}

struct format *formats_add(struct formats *formats, const char *system, struct bytes text)
{
	struct cursor cursor = cursor_over(text, false);
	struct bytes name = take_heading(&cursor, "name:");
	uint32_t id;

	if (!name.size || name.size > MAX_NAME_LENGTH ||
	    !parse_id(take_heading(&cursor, "ID:"), &id))
		return NULL;
	pthread_mutex_lock(&formats->lock);
	struct arena *arena = &formats->arena;
	struct format *format = arena_allocate(arena, sizeof(*format));

	*format = (struct format){.id = id,
				  .system = arena_copy(arena, system, strlen(system)),
				  .name = arena_copy(arena, name.data, name.size),
				  .text = {arena_copy(arena, text.data, text.size), text.size},
				  .owner = formats,
				  .details = arena_allocate(arena, sizeof(*format->details))};
	while (formats->by_id.count <= id)
		vector_push(&formats->by_id, NULL);
	formats->by_id.items[id] = format;
	vector_push(&formats->all, format);
	pthread_mutex_unlock(&formats->lock);
	return format;
}

struct format *formats_by_id(const struct formats *formats, uint32_t id)
{
	return id < formats->by_id.count ? formats->by_id.items[id] : NULL;
}

struct format *const *formats_all(const struct formats *formats, size_t *count)
{
	*count = formats->all.count;
	return formats->all.items;
}

void formats_set_kallsyms(struct formats *formats, struct kallsyms *kallsyms)
{
	formats->kallsyms = kallsyms;
}

void formats_set_printk(struct formats *formats, struct bytes printk_formats)
{
	printk_table_add(&formats->printk, printk_formats);
}

/* The arena keeps the old programs, for any thread that is running one. */
static void forget_programs(struct formats *formats)
{
	vector_for_each(format, &formats->all)
		(*format)->details->program = NULL;
}

void formats_set_btf(struct formats *formats, struct bytes btf)
{
	pthread_mutex_lock(&formats->lock);
	kernel_types_set_btf(&formats->types, btf);
	forget_programs(formats);
	pthread_mutex_unlock(&formats->lock);
}

void formats_set_enum_finder(struct formats *formats, enum_finder *find, void *context)
{
	pthread_mutex_lock(&formats->lock);
	formats->types.find_enum = find;
	formats->types.finder_context = context;
	forget_programs(formats);
	pthread_mutex_unlock(&formats->lock);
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
	if (!field->dynamic && count && field->size && field->size % count == 0)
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

/*
 * Gives libtraceevent one field's line alone. So a field that it cannot read costs only itself,
 * and it never sees the print format, on which it can crash.
 */
static bool parse_field(struct formats *formats, const char *line, size_t length,
			struct field *field)
{
	if (length > MAX_FIELD_LINE || strcspn(line, "\"'") < length)
		return false;
	AUTO_FREE char *text = format_text("name: x\nID: 1\nformat:\n\t%.*s\n\n\nprint fmt: \"\"\n",
					   (int)length, line);
	struct tep_event *event = NULL;

	pthread_mutex_lock(&parser_lock);
	struct tep_handle *parser = tep_alloc();

	if (parser)
		tep_parse_format(parser, &event, text, strlen(text), "");
	const struct tep_format_field *parsed = event ? event->format.common_fields : NULL;
	bool good =
		parsed && parsed->name && parsed->type && parsed->offset >= 0 && parsed->size >= 0;

	if (good)
		*field = adopt_field(formats, parsed);
	tep_free(parser);
	pthread_mutex_unlock(&parser_lock);
	return good;
}

static void parse_fields(struct format *format)
{
	static const char print_key[] = "print fmt:";
	struct format_details *details = format->details;
	VECTOR(struct field) fields = {0};

	for (const char *line = (const char *)format->text.data; *line;) {
		line += strspn(line, " \t\r\n");
		size_t length = strcspn(line, "\r\n");
		struct field field;

		if (starts_with(line, print_key)) {
			line += strlen(print_key);
			details->print_format = (struct bytes){(const uint8_t *)line, strlen(line)};
			break;
		}
		if (starts_with(line, "field") && fields.count < MAX_FIELDS &&
		    parse_field(format->owner, line, length, &field)) {
			if (details->common_count == fields.count &&
			    starts_with(field.name, "common_"))
				details->common_count++;
			vector_push(&fields, field);
		}
		line += length;
	}
	details->fields = arena_copy(&format->owner->arena, fields.items,
				     fields.count * sizeof(struct field));
	details->field_count = fields.count;
	vector_free(&fields);
}

void format_prepare(struct format *format)
{
	if (atomic_load_explicit(&format->details->parsed, memory_order_acquire))
		return;
	pthread_mutex_lock(&format->owner->lock);
	if (!format->details->parsed)
		parse_fields(format);
	format->details->parsed = true;
	pthread_mutex_unlock(&format->owner->lock);
}

const struct field *format_fields(struct format *format, size_t *count)
{
	format_prepare(format);
	*count = format->details->field_count - format->details->common_count;
	return format->details->fields + format->details->common_count;
}

const struct field *format_field_named(const struct format *format, const char *name, size_t length)
{
	for (size_t i = 0; i < format->details->field_count; i++) {
		const struct field *field = &format->details->fields[i];

		if (strncmp(field->name, name, length) == 0 && !field->name[length])
			return field;
	}
	return NULL;
}

const struct field *format_field(struct format *format, const char *name)
{
	format_prepare(format);
	return format_field_named(format, name, strlen(name));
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

/* Every kernel since 2.6.30 has these two in one place. */
enum {
	FLAGS_OFFSET = 2,
	PREEMPT_COUNT_OFFSET = 3
};

void format_print_flags(struct format *format, struct bytes event, struct buffer *out)
{
	static const char depth[] = ".123456789abcdef";
	unsigned flags = event.size > PREEMPT_COUNT_OFFSET ? event.data[FLAGS_OFFSET] : 0;
	unsigned count = event.size > PREEMPT_COUNT_OFFSET ? event.data[PREEMPT_COUNT_OFFSET] : 0;
	unsigned irqs_off = flags & 1, lazy = flags >> 1 & 1, resched = flags >> 2 & 1;
	unsigned hard = flags >> 3 & 1, soft = flags >> 4 & 1, preempt = flags >> 5 & 1;
	unsigned nmi = flags >> 6 & 1, softirqs_off = flags >> 7;
	char *to = buffer_room(out, 5);

	(void)format;
	to[0] = ".dbD"[irqs_off | softirqs_off << 1];
	to[1] = ".npNlbLB"[resched | preempt << 1 | lazy << 2];
	to[2] = ".hsHzZzZ"[hard | soft << 1 | nmi << 2];
	to[3] = depth[count & 0xf];
	to[4] = depth[count >> 4];
	out->size += 5;
}
