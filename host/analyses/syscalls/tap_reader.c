#include "host/analyses/syscalls/tap_reader.h"

#include "host/analyses/syscalls/socket_address.h"
#include "host/model/abi.h"

enum {
	MAX_NAMED = 4,
	MAX_SERIES = TAP_ARGV_LENGTH + 1,
	NO_ENTRY = -2 /* ENOENT, on every architecture */
};

typedef void tap_function(const struct tap_reader *reader, const struct record *record,
			  struct call *call);

struct tap_reader {
	const struct tap *tap;
	/* NULL for those that the event lacks. */
	const struct field *named[MAX_NAMED], *series[2][MAX_SERIES];
};

struct tap {
	const char *name;
	tap_function *read;
	const char *named[MAX_NAMED];
	const char *series[2]; /* the stems of numbered fields */
};

static uint64_t number_in(const struct field *field, const struct record *record)
{
	return field ? field_number(field, record->payload) : 0;
}

/* False if the kernel could not read it, which leaves it without even its NUL. */
static bool string_in(const struct field *field, const struct record *record, struct bytes *text)
{
	if (!field || !field->dynamic ||
	    (size_t)field->offset + sizeof(uint32_t) > record->payload.size ||
	    !(load_u32(record->payload.data + field->offset, field->big_endian) >> 16))
		return false;
	*text = field_bytes(field, record->payload);
	return true;
}

static void set_text(struct call_argument *argument, struct bytes text)
{
	block_drop(argument->text);
	argument->text = text_block(text.data, text.size);
}

static void read_path(const struct tap_reader *reader, const struct record *record,
		      struct call *call)
{
	int64_t result = (int64_t)number_in(reader->named[0], record);
	uint64_t at = number_in(reader->named[1], record);
	uint64_t passed = number_in(reader->named[2], record);
	struct call_argument *only = NULL;
	struct bytes text = {0};
	unsigned paths = 0;

	/* That error is how the kernel refuses an empty path. */
	if (result != NO_ENTRY && !string_in(reader->named[3], record, &text))
		return;
	for (unsigned i = 0; i < call->signature->count; i++) {
		struct call_argument *argument = &call->arguments[i];

		if (call->signature->parameters[i].kind != ARGUMENT_PATH || !argument->value)
			continue;
		paths++;
		only = argument;
		if (argument->value == passed || (argument->value == at && result != NO_ENTRY))
			set_text(argument, text);
	}
	if (paths == 1 && !only->text)
		set_text(only, text);
}

static void read_strings(const struct tap_reader *reader, const struct record *record,
			 struct call *call)
{
	const uint64_t kinds = KIND_BIT(STRING) | KIND_BIT(RARE_STRING) | KIND_BIT(ANSWER);
	struct bytes text;

	for (unsigned i = 0; i < call->signature->count; i++) {
		if (kinds >> call->signature->parameters[i].kind & 1 &&
		    string_in(reader->series[0][i], record, &text))
			set_text(&call->arguments[i], text);
	}
}

static void read_text(const struct tap_reader *reader, const struct record *record,
		      struct call_argument *argument)
{
	struct bytes text;

	if (argument && string_in(reader->named[0], record, &text))
		set_text(argument, text);
}

static void read_link(const struct tap_reader *reader, const struct record *record,
		      struct call *call)
{
	read_text(reader, record, call_argument_of(call, KIND_BIT(LINK)));
}

/* The kernel reads attributes for its own ends too. */
static void read_attribute(const struct tap_reader *reader, const struct record *record,
			   struct call *call)
{
	struct call_argument *name = call_argument_of(call, KIND_BIT(STRING));

	if (name && !name->text && strstr(call->name, "getxattr"))
		read_text(reader, record, name);
}

/* An empty string looks like one that could not be read, but a new stack is all mapped. */
static void read_list(const struct tap_reader *reader, const struct record *record,
		      struct call *call, bool is_mapped)
{
	struct call_argument *argv = call_argument_of(call, KIND_BIT(ARGV));
	AUTO(buffer_free) struct buffer strings = {0};
	unsigned count = 0;

	/* What the caller gave comes first, since a script's interpreter gets other arguments. */
	if (!argv || (argv->text && !argv->is_cut) ||
	    record_abi(record) != record->target->architecture)
		return;
	for (; count < TAP_ARGV_LENGTH && number_in(reader->series[0][count], record); count++) {
		struct bytes text = {0};

		if (!string_in(reader->series[1][count], record, &text) && !(is_mapped && count))
			break;
		buffer_add(&strings, text.data, text.size);
		buffer_add_char(&strings, '\0');
	}
	if (!count)
		return;
	if (argv->text && (strings.size < argv->text->size ||
			   memcmp(strings.data, argv->text->data, argv->text->size) != 0))
		return;
	set_text(argv, buffer_bytes(&strings));
	argv->is_cut = number_in(reader->series[0][count], record);
}

static void read_argv(const struct tap_reader *reader, const struct record *record,
		      struct call *call)
{
	read_list(reader, record, call, false);
}

static void read_started(const struct tap_reader *reader, const struct record *record,
			 struct call *call)
{
	read_list(reader, record, call, true);
}

static void set_address(const struct tap_reader *reader, const struct record *record,
			struct call *call, struct call_argument *argument)
{
	int64_t size = (int64_t)number_in(reader->named[0], record);
	AUTO(buffer_free) struct buffer text = {0};

	if (!argument || !argument->value || argument->text || !reader->named[1] ||
	    size < (int64_t)sizeof(uint16_t))
		return;
	struct bytes address = field_bytes(reader->named[1], record->payload);

	address.size = MIN(address.size, (size_t)size);
	call->family = socket_address_describe(&text, address, record->target->about.big_endian);
	set_text(argument, buffer_bytes(&text));
	argument->is_cut =
		address.size < (size_t)size && text.size + sizeof(uint16_t) == address.size;
}

static void read_address(const struct tap_reader *reader, const struct record *record,
			 struct call *call)
{
	set_address(reader, record, call, call_argument_of(call, KIND_BIT(ADDRESS)));
}

static void read_peer(const struct tap_reader *reader, const struct record *record,
		      struct call *call)
{
	set_address(reader, record, call, call_argument_of(call, KIND_BIT(PEER)));
}

static void read_polled(const struct tap_reader *reader, const struct record *record,
			struct call *call)
{
	struct call_argument *argument = call_argument_of(call, KIND_BIT(POLLED));
	uint64_t count = number_in(reader->named[0], record);

	if (!argument || call->listed_count)
		return;
	argument->is_cut = count > TAP_POLLED_LENGTH;
	for (size_t i = 0; i < MIN(count, TAP_POLLED_LENGTH); i++) {
		uint64_t both_events = number_in(reader->series[0][2 * i + 1], record);

		call->listed[call->listed_count++] = (struct listed_descriptor){
			.fd = (int)number_in(reader->series[0][2 * i], record),
			.events = (uint16_t)(both_events >>
					     (record->target->about.big_endian ? 16 : 0))};
	}
}

static void read_installed(const struct tap_reader *reader, const struct record *record,
			   struct call *call)
{
	if (call->signature->kinds & KIND_BIT(PAIR) && call->listed_count < 2)
		call->listed[call->listed_count++].fd = (int)number_in(reader->named[0], record);
}

static void read_packed(const struct tap_reader *reader, const struct record *record,
			struct call *call)
{
	uint64_t words[SYSCALL_MAX_ARGUMENTS];

	if (!(call->signature->kinds & KIND_BIT(PACKED)))
		return;
	const struct signature *unpacked =
		signature_unpacked(call->abi, call->signature, call->arguments[0].value);

	for (unsigned i = 0; i < SYSCALL_MAX_ARGUMENTS; i++)
		words[i] = number_in(reader->series[0][i], record);
	if (unpacked)
		call_set_arguments(call, unpacked, words);
}

static const struct tap taps[] = {
	{TAP_PATH, read_path, {"result", "at", "passed", "text"}, {NULL}},
	{TAP_STRINGS, read_strings, {NULL}, {"arg"}},
	{TAP_LINK, read_link, {"text"}, {NULL}},
	{TAP_ATTRIBUTE, read_attribute, {"text"}, {NULL}},
	{TAP_ARGV, read_argv, {NULL}, {"p", "s"}},
	{TAP_STARTED, read_started, {NULL}, {"p", "s"}},
	{TAP_ADDRESS, read_address, {"size", "bytes"}, {NULL}},
	{TAP_PEER, read_peer, {"size", "bytes"}, {NULL}},
	{TAP_POLLED, read_polled, {"count"}, {"w"}},
	{TAP_INSTALLED, read_installed, {"fd"}, {NULL}},
	{TAP_PACKED, read_packed, {NULL}, {"w"}},
};

static struct tap_reader *bind_fields(const struct tap *tap, struct format *format)
{
	struct tap_reader *reader = NEW(struct tap_reader);

	reader->tap = tap;
	for (size_t i = 0; i < MAX_NAMED && tap->named[i]; i++)
		reader->named[i] = format_field(format, tap->named[i]);
	for (size_t stem = 0; stem < ARRAY_SIZE(tap->series) && tap->series[stem]; stem++) {
		for (size_t i = 0; i < MAX_SERIES; i++) {
			AUTO_FREE char *name = format_text("%s%zu", tap->series[stem], i);

			reader->series[stem][i] = format_field(format, name);
		}
	}
	return reader;
}

struct tap_reader *tap_reader_new(const struct event *event)
{
	if (!event->format || strcmp(event->format->system, TAP_SYSTEM) != 0)
		return NULL;
	for (const struct tap *tap = taps; tap < taps + ARRAY_SIZE(taps); tap++) {
		if (starts_with(event->format->name, tap->name))
			return bind_fields(tap, event->format);
	}
	return NULL;
}

bool tap_read(const struct tap_reader *reader, const struct record *record, struct call *call)
{
	const struct signature *before = call->signature;

	if (before)
		reader->tap->read(reader, record, call);
	return call->signature != before;
}
