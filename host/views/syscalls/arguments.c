#include "host/views/syscalls/arguments.h"

#include <inttypes.h>

#include "host/base/strings.h"
#include "host/base/text.h"

/* These are alike on every architecture, and the kernel's headers name few of them. */
enum {
	ACCESS_MODE_MASK = 3,
	TYPE_MASK = 0xf, /* of a mapping, and of a socket */
	CLONE_SIGNAL_MASK = 0xff,
	FUTEX_OPERATION_MASK = 0xff,
	FUTEX_COMMAND_MASK = 0x7f, /* the same, private or not */
	FIRST_REALTIME_SIGNAL = 32,
	FIRST_RESTART_ERROR = 512,
};

static const char *const restart_errors[] = {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
					     "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK"};

unsigned argument_count(const struct call *call)
{
	if (!call->has_arguments)
		return 0;
	return call->signature ? call->signature->count : SYSCALL_MAX_ARGUMENTS;
}

struct parameter argument_parameter(const struct call *call, unsigned index)
{
	static const char *const names[] = {"arg1", "arg2", "arg3", "arg4", "arg5", "arg6"};

	return call->signature ? call->signature->parameters[index]
			       : (struct parameter){.name = names[index], .kind = ARGUMENT_HEX};
}

static const char *name_in(const struct call *call, const char *group, uint64_t value)
{
	return constant_name(constants_of(call->abi, group), value) ?: "";
}

/* A bit for each argument. */
static unsigned futex_arguments(const struct call *call)
{
	static const struct {
		const char *operation;
		unsigned used;
	} uses[] = {{"FUTEX_WAKE", 0x07},
		    {"FUTEX_WAIT", 0x0f},
		    {"FUTEX_WAKE_BITSET", 0x27},
		    {"FUTEX_WAIT_BITSET", 0x2f}};
	const char *operation =
		name_in(call, "futex", call->arguments[1].value & FUTEX_COMMAND_MASK);

	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		if (strcmp(operation, uses[i].operation) == 0)
			return uses[i].used;
	}
	return ~0U;
}

static bool takes_capability(const struct call *prctl)
{
	return starts_with(name_in(prctl, "prctl", prctl->arguments[0].value), "PR_CAPBSET_");
}

bool argument_is_used(const struct call *call, unsigned index)
{
	enum argument_kind kind = argument_parameter(call, index).kind;
	uint64_t before = index ? call->arguments[index - 1].value : 0;

	if (kind == ARGUMENT_NEW_MODE)
		return call_has_flag(call, before, "open", "O_CREAT") ||
		       call_has_flag(call, before, "open", "O_TMPFILE");
	if (kind == ARGUMENT_FCNTL) {
		const char *command = name_in(call, "fcntl", before);

		return strcmp(command, "F_GETFD") != 0 && strcmp(command, "F_GETFL") != 0;
	}
	if (index > 1 && call_argument_of(call, KIND_BIT(PRCTL)))
		return !call->arguments[1].text && !takes_capability(call);
	return index < 3 || !call_argument_of(call, KIND_BIT(FUTEX)) ||
	       futex_arguments(call) >> index & 1;
}

static void add_hex(struct buffer *out, uint64_t value)
{
	if (value)
		ADD_LITERAL(out, "0x");
	text_add_hex(out, value);
}

static void add_choice(struct buffer *out, struct constants choices, uint64_t value)
{
	const char *name = constant_name(choices, value);

	if (name)
		buffer_add_text(out, name);
	else if (value < 256)
		text_add_unsigned(out, value);
	else
		add_hex(out, value);
}

/* Goes on after what has been added since `start`. A name for several bits hides their own. */
static void add_more_flags(struct buffer *out, size_t start, struct constants flags, uint64_t value)
{
	const char *names[32];
	size_t count = 0;

	for (size_t i = flags.count; i-- && value;) {
		uint32_t bits = flags.items[i].value;

		if (bits && (value & bits) == bits) {
			names[count++] = flags.items[i].name;
			value &= ~(uint64_t)bits;
		}
	}
	while (count) {
		buffer_add_text(out, out->size > start ? "|" : "");
		buffer_add_text(out, names[--count]);
	}
	if (value) {
		buffer_add_text(out, out->size > start ? "|" : "");
		add_hex(out, value);
	} else if (out->size == start) {
		buffer_add_text(out, constant_name(flags, 0) ?: "0");
	}
}

static void add_flags(struct buffer *out, const struct call *call, const char *group,
		      uint64_t value)
{
	add_more_flags(out, out->size, constants_of(call->abi, group), value);
}

/* The bits of the mask are a choice, and the others flags. */
static void add_choice_and_flags(struct buffer *out, const struct call *call, const char *choices,
				 const char *flags, uint64_t mask, uint64_t value)
{
	size_t start = out->size;

	add_choice(out, constants_of(call->abi, choices), value & mask);
	add_more_flags(out, start, constants_of(call->abi, flags), value & ~mask);
}

void signal_add_name(struct buffer *out, const struct architecture *abi, unsigned signal)
{
	if (signal >= FIRST_REALTIME_SIGNAL)
		buffer_printf(out, "SIGRT_%u", signal - FIRST_REALTIME_SIGNAL);
	else
		add_choice(out, constants_of(abi, "signal"), signal);
}

static void add_clone_flags(struct buffer *out, const struct call *call, uint64_t value)
{
	uint64_t flags = value & ~(uint64_t)CLONE_SIGNAL_MASK;

	if (flags || !value)
		add_flags(out, call, "clone", flags);
	if (value == flags)
		return;
	buffer_add_text(out, flags ? "|" : "");
	signal_add_name(out, call->abi, value & CLONE_SIGNAL_MASK);
}

static bool add_fcntl_flags(struct buffer *out, const struct call *call, uint64_t value)
{
	const char *command = name_in(call, "fcntl", call->arguments[1].value);

	if (strcmp(command, "F_SETFD") == 0)
		add_flags(out, call, "setfd", (uint32_t)value);
	else if (strcmp(command, "F_SETFL") == 0)
		add_choice_and_flags(out, call, "open", "open", ACCESS_MODE_MASK, (uint32_t)value);
	else
		return false;
	return true;
}

/* The group of a socket's protocol or option, which the arguments before it decide. */
static const char *socket_group(const struct call *call, enum argument_kind kind)
{
	static const char *const options[][2] = {
		{"SOL_SOCKET", "socket_option"}, {"SOL_TCP", "tcp_option"}, {"SOL_IP", "ip_option"},
		{"SOL_IPV6", "ipv6_option"},	 {"SOL_RAW", "raw_option"},
	};
	const char *level = name_in(call, "level", call->arguments[1].value);

	if (kind == ARGUMENT_PROTOCOL)
		return starts_with(name_in(call, "family", call->arguments[0].value), "AF_INET")
			       ? "protocol"
			       : "";
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (strcmp(level, options[i][0]) == 0)
			return options[i][1];
	}
	return "";
}

static const struct {
	const char *choices, *flags;
	uint32_t mask; /* of the choice's bits */
} symbolic[ARGUMENT_KIND_COUNT] = {
	[ARGUMENT_OPEN] = {"open", "open", ACCESS_MODE_MASK},
	[ARGUMENT_MAP] = {"map", "map", TYPE_MASK},
	[ARGUMENT_SOCKET] = {"socket", "socket_flags", TYPE_MASK},
	[ARGUMENT_FUTEX] = {"futex", "futex_flags", FUTEX_OPERATION_MASK},
	[ARGUMENT_FD_FLAGS] = {.flags = "fd_flags"},
	[ARGUMENT_SOCKET_FLAGS] = {.flags = "socket_flags"},
	[ARGUMENT_AT] = {.flags = "at"},
	[ARGUMENT_ACCESS] = {.flags = "access"},
};

bool argument_add_names(struct buffer *out, const struct call *call, unsigned index)
{
	struct parameter parameter = argument_parameter(call, index);
	enum argument_kind kind = parameter.kind;
	uint64_t value = call->arguments[index].value;

	if (kind == ARGUMENT_CHOICE)
		add_choice(out, parameter.group, value);
	else if (kind == ARGUMENT_FLAGS)
		add_more_flags(out, out->size, parameter.group, value);
	else if (symbolic[kind].choices)
		add_choice_and_flags(out, call, symbolic[kind].choices, symbolic[kind].flags,
				     symbolic[kind].mask, value);
	else if (symbolic[kind].flags)
		add_flags(out, call, symbolic[kind].flags, value);
	else if (kind == ARGUMENT_PROTOCOL || kind == ARGUMENT_OPTION)
		add_choice(out, constants_of(call->abi, socket_group(call, kind)), value);
	else if (kind == ARGUMENT_PRCTL && takes_capability(call))
		add_choice(out, constants_of(call->abi, "capability"), value);
	else if (kind == ARGUMENT_SIGNAL)
		signal_add_name(out, call->abi, (unsigned)value);
	else if (kind == ARGUMENT_CLONE)
		add_clone_flags(out, call, value);
	else if (kind == ARGUMENT_DIRFD && (int64_t)value == CWD_DESCRIPTOR)
		ADD_LITERAL(out, "AT_FDCWD");
	else
		return kind == ARGUMENT_FCNTL && add_fcntl_flags(out, call, value);
	return true;
}

/* So that no text of a target can pass for the end of its own quotes. */
static void add_escaped(struct buffer *out, const char *text, size_t size, char closing)
{
	const char *end = text + size;

	for (const char *at = text; at < end; at++) {
		if (*at == closing || *at == '"' || *at == '\\') {
			text_add_printable(out, text, (size_t)(at - text));
			buffer_add_char(out, '\\');
			text = at;
		}
	}
	text_add_printable(out, text, (size_t)(end - text));
	buffer_add_char(out, closing);
}

static void add_quoted(struct buffer *out, const void *text, size_t size)
{
	buffer_add_char(out, '"');
	add_escaped(out, text, size, '"');
}

static void add_path(struct buffer *out, const struct block *path)
{
	if (!path)
		return;
	buffer_add_char(out, '<');
	add_escaped(out, (const char *)path->data, path->size, '>');
}

void descriptor_add_text(struct buffer *out, int64_t fd, const struct block *path)
{
	text_add_signed(out, fd);
	add_path(out, path);
}

void poll_events_add_names(struct buffer *out, const struct call *call, unsigned events)
{
	add_flags(out, call, "poll", events);
}

static void add_listed(struct buffer *out, const struct call *call, bool is_polled)
{
	for (unsigned i = 0; i < call->listed_count; i++) {
		buffer_add_text(out, i ? ", " : "[");
		buffer_add_text(out, is_polled ? "{fd=" : "");
		descriptor_add_text(out, call->listed[i].fd, call->listed[i].path);
		if (is_polled) {
			ADD_LITERAL(out, ", events=");
			poll_events_add_names(out, call, call->listed[i].events);
			buffer_add_char(out, '}');
		}
	}
}

static void add_strings(struct buffer *out, const struct block *strings)
{
	struct cursor rest = cursor_over((struct bytes){strings->data, strings->size}, false);
	const char *separator = "[";

	for (const char *word; (word = next_name(&rest)); separator = ", ") {
		buffer_add_text(out, separator);
		add_quoted(out, word, strlen(word));
	}
}

static void add_address(struct buffer *out, const struct call *call,
			const struct call_argument *address)
{
	const struct block *text = address->text;

	buffer_add_char(out, '{');
	add_choice(out, constants_of(call->abi, "family"), call->family);
	buffer_add_text(out, text->size ? ", " : "");
	if (text->size && strcmp(name_in(call, "family", call->family), "AF_UNIX") == 0)
		add_quoted(out, text->data, text->size);
	else
		text_add_printable(out, (const char *)text->data, text->size);
	buffer_add_text(out, address->is_cut ? "...}" : "}");
}

/* False if no tap has told what it points at. */
static bool add_pointee(struct buffer *out, const struct call *call, enum argument_kind kind,
			const struct call_argument *argument)
{
	bool is_listed = kind == ARGUMENT_POLLED || kind == ARGUMENT_PAIR;

	if (is_listed ? !call->listed_count : !argument->text)
		return false;
	if (is_listed)
		add_listed(out, call, kind == ARGUMENT_POLLED);
	else if (kind == ARGUMENT_ARGV)
		add_strings(out, argument->text);
	else if (kind == ARGUMENT_ADDRESS || kind == ARGUMENT_PEER)
		add_address(out, call, argument);
	else
		add_quoted(out, argument->text->data, argument->text->size);
	if (is_listed || kind == ARGUMENT_ARGV)
		buffer_add_text(out, argument->is_cut ? ", ...]" : "]");
	return true;
}

void argument_add_text(struct buffer *out, const struct call *call, unsigned index)
{
	enum argument_kind kind = argument_parameter(call, index).kind;
	const struct call_argument *argument = &call->arguments[index];
	uint64_t value = argument->value;

	if (kind >= ARGUMENT_PATH && add_pointee(out, call, kind, argument))
		return;
	if (argument_add_names(out, call, index))
		return add_path(out, argument->text);
	if (kind == ARGUMENT_HEX || kind == ARGUMENT_PRCTL ||
	    (kind == ARGUMENT_FCNTL && value > UINT16_MAX))
		add_hex(out, value);
	else if (kind >= ARGUMENT_PATH || kind == ARGUMENT_POINTER)
		value ? add_hex(out, value) : ADD_LITERAL(out, "NULL");
	else if (kind == ARGUMENT_OCTAL || kind == ARGUMENT_NEW_MODE)
		buffer_printf(out, "%#03" PRIo64, value);
	else if (kind == ARGUMENT_UNSIGNED || kind == ARGUMENT_SIZE)
		text_add_unsigned(out, value);
	else
		descriptor_add_text(out, (int64_t)value, argument->text);
}

static const char *restart_error_name(unsigned error)
{
	return error - FIRST_RESTART_ERROR < ARRAY_SIZE(restart_errors)
		       ? restart_errors[error - FIRST_RESTART_ERROR]
		       : NULL;
}

void error_add_name(struct buffer *out, const struct architecture *abi, unsigned error)
{
	const char *name =
		restart_error_name(error) ?: constant_name(constants_of(abi, "errno"), error);

	if (name)
		buffer_add_text(out, name);
	else
		buffer_printf(out, "E%u", error);
}

/* The C library's words, which go by the numbers that most architectures have. */
const char *error_description(const struct architecture *abi, unsigned error)
{
	const char *name = constant_name(constants_of(abi, "errno"), error);
	const struct constant *usual =
		name ? constant_named(constants_of(&architectures[ARCH_X86_64], "errno"), name)
		     : NULL;

	if (restart_error_name(error))
		return "Interrupted by a signal, and may be restarted";
	return usual ? strerror((int)usual->value) : NULL;
}
