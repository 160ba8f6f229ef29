/* The records that the kernel prints with code of its own, and not by their print formats. */
#include "host/base/text.h"
#include "host/decode/text/pointer.h"
#include "host/decode/text/program.h"

enum {
	MAX_INDENTED_DEPTH = 200,
	DURATION_WIDTH = 14,
};

static const struct formats *formats_of(const struct text_program *program)
{
	return program->format->owner;
}

static uint64_t number_at(const struct text_program *program, size_t index, struct bytes event)
{
	const struct field *field = program->fields[index];

	return field ? c_wrap(field_number(field, event), c_integer(field->size, false)) : 0;
}

/* From an array field to the end of the event, whatever size the format declares. */
static struct bytes tail_at(const struct text_program *program, size_t index, struct bytes event)
{
	size_t offset = MIN(program->fields[index]->offset, event.size);

	return (struct bytes){event.data + offset, event.size - offset};
}

/* Fields: ip, buf. Without symbols, a marker is taken to come from user space, as most do. */
static void print_marker_label(const struct text_program *program, struct bytes event,
			       struct buffer *out)
{
	struct kernel_symbol symbol;
	bool known =
		kallsyms_at(formats_of(program)->kallsyms, number_at(program, 0, event), &symbol);

	buffer_add_text(out, known ? symbol.name : "tracing_mark_write");
	buffer_add(out, ": ", 2);
}

static void print_marker(const struct text_program *program, struct bytes event, struct buffer *out)
{
	struct bytes text = tail_at(program, 1, event);

	buffer_add(out, text.data, strnlen((const char *)text.data, text.size));
}

/* Fields: ip, the string's address, and for bprint its arguments. */
static void print_printk(const struct text_program *program, struct bytes event, struct buffer *out)
{
	const struct formats *formats = formats_of(program);
	const char *text = printk_table_find(&formats->printk, number_at(program, 1, event));

	print_symbol(formats, number_at(program, 0, event), false, out);
	buffer_add(out, ": ", 2);
	if (text && program->fields[2])
		print_binary_arguments(formats, text, tail_at(program, 2, event), out);
	else
		buffer_add_text(out, text ?: UNKNOWN_TEXT);
}

/* Fields: id, buf. */
static void print_raw_marker(const struct text_program *program, struct bytes event,
			     struct buffer *out)
{
	buffer_printf(out, "# %x buf: ", (unsigned)number_at(program, 0, event));
	print_hex_bytes(tail_at(program, 1, event), ' ', out);
}

/* The kernel leaves the module out here. */
static void print_function_name(const struct text_program *program, uint64_t address,
				struct buffer *out)
{
	struct kernel_symbol symbol;

	if (kallsyms_at(formats_of(program)->kallsyms, address, &symbol))
		buffer_add_text(out, symbol.name);
	else
		print_symbol(formats_of(program), address, false, out);
}

/* Fields: ip, parent_ip. */
static void print_function(const struct text_program *program, struct bytes event,
			   struct buffer *out)
{
	uint64_t parent = number_at(program, 1, event);

	print_function_name(program, number_at(program, 0, event), out);
	if (parent) {
		buffer_add(out, " <-", 3);
		print_function_name(program, parent, out);
	}
}

/* Fields: caller, and for the kernel's stack its size. */
static void print_stack(const struct text_program *program, struct bytes event, struct buffer *out)
{
	const struct formats *formats = formats_of(program);
	struct cursor callers = cursor_over(tail_at(program, 0, event), formats->big_endian);
	bool is_kernel = strcmp(program->format->name, "kernel_stack") == 0;
	uint64_t left = number_at(program, 1, event) ?: UINT64_MAX;

	buffer_add_text(out, is_kernel ? "<stack trace>" : "<user stack trace>");
	for (; left && cursor_left(&callers) >= formats->long_size; left--) {
		uint64_t address = cursor_uint(&callers, formats->long_size);

		if (!address || sign_extend(address, formats->long_size) == UINT64_MAX)
			break;
		buffer_add_text(out, "\n => ");
		if (is_kernel)
			print_function_name(program, address, out);
		else
			buffer_printf(out, " <%0*llx>", 2 * (int)formats->long_size,
				      (unsigned long long)address);
	}
}

/* The fields of a graph's records. */
enum {
	GRAPH_FUNCTION,
	GRAPH_DEPTH,
	GRAPH_RETURN_ADDRESS_OR_VALUE,
	GRAPH_CALL_TIME,
	GRAPH_RETURN_TIME
};

/* Microseconds, with as many decimals as leave seven digits, after a mark for a long call. */
static void print_duration(uint64_t duration, struct buffer *out)
{
	static const char marks[] = " +!#*@$";
	size_t mark = 0, start;

	for (uint64_t limit = 10 * MICROSECOND; marks[mark + 1] && duration > limit; limit *= 10)
		mark++;
	buffer_add_char(out, marks[mark]);
	buffer_add_char(out, ' ');
	start = out->size;
	text_add_unsigned(out, duration / MICROSECOND);
	size_t digits = out->size - start, point = out->size;

	if (digits < 7) {
		text_add_unsigned(out, MICROSECOND + duration % MICROSECOND);
		out->data[point] = '.';
		out->size = point + 1 + MIN(3, 7 - digits);
	}
	buffer_add(out, " us", 3);
}

static void print_graph_label(const struct text_program *program, struct bytes event,
			      struct buffer *out)
{
	uint64_t called = number_at(program, GRAPH_CALL_TIME, event);
	uint64_t returned = number_at(program, GRAPH_RETURN_TIME, event);
	uint64_t depth = number_at(program, GRAPH_DEPTH, event);
	size_t start = out->size;

	if (called && returned >= called)
		print_duration(returned - called, out);
	buffer_fill(out, ' ', DURATION_WIDTH - MIN(out->size - start, DURATION_WIDTH));
	buffer_add_char(out, '|');
	buffer_fill(out, ' ', 2 + 2 * ((int32_t)depth < 0 ? 0 : MIN(depth, MAX_INDENTED_DEPTH)));
}

static void print_graph_entry(const struct text_program *program, struct bytes event,
			      struct buffer *out)
{
	uint64_t return_address = number_at(program, GRAPH_RETURN_ADDRESS_OR_VALUE, event);

	print_symbol(formats_of(program), number_at(program, GRAPH_FUNCTION, event), false, out);
	buffer_add(out, "() {", 4);
	if (return_address) {
		buffer_add_text(out, " /* <-");
		print_symbol(formats_of(program), return_address, true, out);
		buffer_add_text(out, " */");
	}
}

static void print_graph_exit(const struct text_program *program, struct bytes event,
			     struct buffer *out)
{
	buffer_add_text(out, "} /* ");
	print_symbol(formats_of(program), number_at(program, GRAPH_FUNCTION, event), false, out);
	if (program->fields[GRAPH_RETURN_ADDRESS_OR_VALUE]) {
		buffer_add_text(out, " ret=0x");
		text_add_hex(out, number_at(program, GRAPH_RETURN_ADDRESS_OR_VALUE, event));
	}
	buffer_add_text(out, " */");
}

static const struct tracer_record {
	const char *name;
	text_printer *print, *print_label;
	size_t required; /* the first so many fields */
	const char *fields[MAX_RECORD_FIELDS];
} tracer_records[] = {
	{"print", print_marker, print_marker_label, 2, {"ip", "buf"}},
	{"bprint", print_printk, NULL, 3, {"ip", "fmt", "buf"}},
	{"bputs", print_printk, NULL, 2, {"ip", "str"}},
	{"raw_data", print_raw_marker, NULL, 2, {"id", "buf"}},
	{"function", print_function, NULL, 2, {"ip", "parent_ip"}},
	{"kernel_stack", print_stack, NULL, 1, {"caller", "size"}},
	{"user_stack", print_stack, NULL, 1, {"caller"}},
	{"funcgraph_entry", print_graph_entry, print_graph_label, 2, {"func", "depth"}},
	{"fgraph_retaddr_entry",
	 print_graph_entry,
	 print_graph_label,
	 3,
	 {"func", "depth", "retaddr"}},
	{"funcgraph_exit",
	 print_graph_exit,
	 print_graph_label,
	 2,
	 {"func", "depth", "retval", "calltime", "rettime"}},
};

static const struct field *find_field(const struct format *format, const char *name)
{
	return format_field_named(format, name, strlen(name));
}

static bool use_tracer_record(struct text_program *program)
{
	const struct tracer_record *record = tracer_records;

	while (strcmp(record->name, program->format->name) != 0)
		if (++record == tracer_records + ARRAY_SIZE(tracer_records))
			return false;
	for (size_t i = 0; i < MAX_RECORD_FIELDS && record->fields[i]; i++) {
		program->fields[i] = find_field(program->format, record->fields[i]);
		if (!program->fields[i] && i < record->required)
			return false;
	}
	program->print = record->print;
	program->print_label = record->print_label;
	program->label = "";
	program->needs_symbols = record->print != print_marker && record->print != print_raw_marker;
	return true;
}

static void set_label(struct text_program *program, const char *call, const char *after)
{
	AUTO_FREE char *label = format_text("sys_%s%s", call, after);

	program->label = arena_copy(&program->format->owner->arena, label, strlen(label));
}

/* The first field is the call's number. Newer kernels add __NAME_val with a pointer's string. */
static void use_system_call(struct text_program *program, const char *call)
{
	const struct format_details *details = program->format->details;
	bool marks_hex = formats_of(program)->marks_hex_arguments;
	AUTO(buffer_free) struct buffer text = {0}, arguments = {0};

	buffer_add_char(&text, '"');
	for (size_t i = details->common_count + 1; i < details->field_count; i++) {
		const struct field *field = &details->fields[i];
		AUTO_FREE char *value_name = format_text("__%s_val", field->name);
		const struct field *value = find_field(program->format, value_name);

		if (field->dynamic)
			continue;
		buffer_printf(&text, "%s%s: %s%%lx", arguments.size ? ", " : "", field->name,
			      marks_hex ? "%s" : "");
		if (marks_hex)
			buffer_printf(&arguments, ", (unsigned long)REC->%s > 9 ? \"0x\" : \"\"",
				      field->name);
		buffer_printf(&arguments, ", REC->%s", field->name);
		if (value && value->kind == FIELD_STRING) {
			buffer_add_text(&text, " \\\"%s\\\"");
			buffer_printf(&arguments, ", __get_str(%s)", value_name);
		}
	}
	buffer_printf(&text, "\"%s", buffer_text(&arguments));
	program_compile(program, buffer_text(&text));
	set_label(program, call, "(");
	program->suffix = ")";
}

/* A probe's print format gives its place as bare numbers, where the kernel names it. */
static bool use_probe(struct text_program *program)
{
	static const char entry[] = " \"(%lx)", leaving[] = " \"(%lx <- %lx)";
	static const char string[] = "\\\"%s\\\"",
			  places[] = "REC->__probe_func, REC->__probe_ret_ip";
	const char *rest = (const char *)program->format->details->print_format.data ?: "";
	bool on_return = starts_with(rest, leaving) && strstr(rest, places);
	bool in_user = strstr(program->format->system, "uprobe");
	AUTO(buffer_free) struct buffer text = {0};

	if (!on_return && !(starts_with(rest, entry) && strstr(rest, "REC->__probe_ip")))
		return false;
	if (on_return)
		buffer_add_text(&text, in_user ? "\"(0x%lx <- 0x%lx)" : "\"(%pS <- %ps)");
	else
		buffer_add_text(&text, in_user ? "\"(0x%lx)" : "\"(%pS)");
	for (rest += strlen(on_return ? leaving : entry); *rest;) {
		if (starts_with(rest, string)) {
			buffer_add_text(&text, "%pQ");
			rest += strlen(string);
		} else if (starts_with(rest, places)) {
			buffer_add_text(&text, "REC->__probe_ret_ip, REC->__probe_func");
			rest += strlen(places);
		} else {
			buffer_add_char(&text, *rest++);
		}
	}
	program_compile(program, buffer_text(&text));
	return true;
}

bool program_for_record(struct text_program *program)
{
	const char *system = program->format->system, *name = program->format->name;

	if (strcmp(system, "ftrace") == 0)
		return use_tracer_record(program);
	if (strcmp(system, "syscalls") != 0)
		return use_probe(program);
	if (starts_with(name, "sys_enter_")) {
		use_system_call(program, name + strlen("sys_enter_"));
	} else if (starts_with(name, "sys_exit_")) {
		program_compile(program, "\"0x%lx\", REC->ret");
		set_label(program, name + strlen("sys_exit_"), " -> ");
	}
	return program->print;
}
