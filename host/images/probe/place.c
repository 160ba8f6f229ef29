#include "host/images/probe/place.h"

#include <ctype.h>

/* Takes "WORD:" off the text. Colons in a C++ name come in pairs, or within brackets. */
static const char *take_prefix(const char **text, bool is_file, struct arena *arena)
{
	const char *start = *text;
	size_t length = strcspn(start, ":([<");

	if (!length || start[length] != ':' || start[length + 1] == ':' ||
	    (!is_file && strcspn(start, "./") < length))
		return NULL;
	*text += length + 1;
	return arena_copy(arena, start, length);
}

static bool parse_number(const char *text, int base, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, base);
	return isdigit((unsigned char)*text) && !*end && !errno;
}

static bool is_source_file(const char *text)
{
	static const char *const extensions[] = {".c",	 ".h",	".cc", ".cpp", ".cxx", ".C",
						 ".hpp", ".hh", ".S",  ".rs",  ".go"};

	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++)
		if (strcmp(strrchr(text, '.') ?: "", extensions[i]) == 0)
			return true;
	return false;
}

bool place_parse(struct place *place, const char *text, bool in_kernel, struct arena *arena,
		 struct error *error)
{
	uint64_t line;

	*place = (struct place){.text = text};
	place->module = in_kernel ? take_prefix(&text, false, arena) : NULL;
	place->file = take_prefix(&text, true, arena);
	if (!place->file && is_source_file(text)) {
		place->file = text;
		return true;
	}
	if (!*text)
		return fail_usage(error, "a function or a line's number must follow the colon");
	if (isdigit((unsigned char)*text) && !place->file)
		return parse_number(text, 0, &place->number) ||
		       fail_usage(error, "'%s' is neither a function nor a number", text);
	if (isdigit((unsigned char)*text)) {
		if (!parse_number(text, 10, &line) || !line || line > UINT32_MAX)
			return fail_usage(error, "'%s' is not the number of a line", text);
		place->line = (unsigned)line;
		return true;
	}

	const char *plus = strrchr(text, '+');

	place->has_offset = plus && parse_number(plus + 1, 0, &place->number);
	place->function = place->has_offset ? arena_copy(arena, text, (size_t)(plus - text)) : text;
	place->is_glob = strpbrk(text, "*?[") && !strchr(text, '(') &&
			 !strstr(text, "::operator") && !starts_with(text, "operator");
	return !place->is_glob || !place->has_offset ||
	       fail_usage(error, "a glob takes no offset; name one function");
}

bool path_ends_in(const char *path, const char *typed)
{
	while (starts_with(typed, "./"))
		typed += strlen("./");

	size_t length = strlen(typed), whole = path ? strlen(path) : 0;

	return path && whole >= length && strcmp(path + whole - length, typed) == 0 &&
	       (whole == length || *typed == '/' || path[whole - length - 1] == '/');
}
