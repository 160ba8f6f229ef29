#include "host/views/profile/rows.h"

#include "host/base/json.h"

static const struct {
	const char *heading, *type, *number;
} keys[] = {
	[BY_FUNCTION] = {"FUNCTION", "function", NULL},
	[BY_LINE] = {"LINE", "line", NULL},
	[BY_ADDRESS] = {"ADDRESS", "address", NULL},
	[BY_MODULE] = {"MODULE", "module", NULL},
	[BY_THREAD] = {"THREAD", "thread", "tid"},
	[BY_PROCESS] = {"PROCESS", "process", "pid"},
	[BY_CPU] = {"CPU", "cpu", "cpu"},
};

const char *profile_key_heading(enum profile_key key)
{
	return keys[key].heading;
}

static void add_code(struct buffer *out, const struct label *label, enum profile_key key)
{
	const char *file = label->file;
	uint64_t line = (uint64_t)label->number;

	if (key == BY_FUNCTION && label->function && label_definition(label)->line) {
		file = label_definition(label)->file;
		line = label_definition(label)->line;
	}
	json_optional_string(out, "function",
			     label->subject
				     ?: key == BY_FUNCTION ? label->name
							   : NULL);
	json_optional_string(out, "module", *label->module ? label->module : NULL);
	if (file) {
		json_string(out, "file", file);
		json_unsigned(out, "line", line);
	} else if (label->number != -1) {
		json_hex(out, label->subject ? "offset" : "address", (uint64_t)label->number);
	}
	if (label->inlined)
		json_bool(out, "inlined", true);
	if (label->kernel)
		json_bool(out, "kernel", true);
}

void row_open_json(struct buffer *out, const struct label *label, enum profile_key key)
{
	json_open_line(out, keys[key].type);
	json_string(out, "name", label->short_name);
	if (key < BY_THREAD)
		return add_code(out, label, key);
	json_optional_string(out, "comm", label->subject);
	if (label->number >= 0)
		json_unsigned(out, keys[key].number, (uint64_t)label->number);
}
