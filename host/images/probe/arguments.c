#include "host/images/probe/arguments.h"

#include <ctype.h>

#define SPACES " \t"

enum {
	/* The kernel's limits. A name must also leave room for a suffix. */
	MAX_ARGUMENTS = 128,
	MAX_NAME = 32,
	MAX_MADE_NAME = 22,
};

size_t identifier_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return isdigit((unsigned char)*text) ? 0 : length;
}

unsigned argument_position(const char *text)
{
	if (!starts_with(text, "$arg") || !isdigit((unsigned char)text[strlen("$arg")]))
		return 0;

	unsigned long position = strtoul(text + strlen("$arg"), NULL, 10);

	return position <= MAX_ARGUMENTS ? (unsigned)position : 0;
}

static bool is_taken(const argument_list *arguments, const char *name)
{
	vector_for_each(argument, arguments)
		if (argument->name && strcmp(argument->name, name) == 0)
			return true;
	return starts_with(name, "common_") || starts_with(name, "__probe_");
}

/* a->b[2] gives a_b_2. */
static char *name_from(const char *expression, struct arena *arena)
{
	char *name = arena_printf(arena, "%s", expression), *end = name;

	for (const char *at = expression; *at && end < name + MAX_MADE_NAME; at++) {
		if (isalnum((unsigned char)*at) || *at == '_')
			*end++ = *at;
		else if (end > name && end[-1] != '_' && *at != ']')
			*end++ = '_';
	}
	*end = '\0';
	return name;
}

/* After the last member, or else the whole expression. The kernel's own go by position. */
static void name_field(const argument_list *arguments, struct argument *argument,
		       struct arena *arena)
{
	const char *expression = argument->expression, *last = expression + strlen(expression);

	while (last > expression && !strchr(".>", last[-1]))
		last--;

	const char *whole = argument->is_raw
				    ? arena_printf(arena, "arg%td", argument - arguments->items + 1)
				    : name_from(expression, arena);
	const char *name = argument->is_raw ? whole : name_from(last, arena);

	if (is_taken(arguments, name))
		name = whole;
	for (unsigned number = 2; is_taken(arguments, name); number++)
		name = arena_printf(arena, "%s%s_%u",
				    is_taken(&(argument_list){0}, whole) ? "_" : "", whole, number);
	argument->name = name;
}

static bool parse_one(argument_list *arguments, char *word, struct error *error)
{
	size_t length = identifier_length(word);
	struct argument argument = {0};

	if (length && word[length] == '=') {
		argument.name = strsep(&word, "=");
		if (length > MAX_NAME)
			return fail_usage(error, "the name %s has more than %d characters",
					  argument.name, MAX_NAME);
		if (is_taken(arguments, argument.name))
			return fail_usage(error, "there is a field named %s already",
					  argument.name);
	}
	argument.is_raw = *word == '$' ? !argument_position(word) && !starts_with(word, "$retval")
				       : *word && strchr("%@+-\\", *word);
	argument.expression = argument.is_raw ? TAKE(word) : strsep(&word, ":");
	argument.type = word;
	if (!*argument.expression || (word && !*word))
		return fail_usage(error,
				  "a value is written [NAME=]EXPRESSION[:TYPE], with no spaces");
	vector_push(arguments, argument);
	return arguments->count <= MAX_ARGUMENTS ||
	       fail_usage(error, "a probe records at most %d values", MAX_ARGUMENTS);
}

bool arguments_parse(argument_list *arguments, const char *text, struct arena *arena,
		     struct error *error)
{
	for (char *rest = arena_printf(arena, "%s", text), *word; (word = strsep(&rest, SPACES));)
		if (*word && !parse_one(arguments, word, error))
			return false;
	/* Those in the kernel's syntax first, since their names are fixed. */
	for (int raw = 1; raw >= 0; raw--) {
		vector_for_each(argument, arguments)
			if (!argument->name && argument->is_raw == raw &&
			    strcmp(argument->expression, "$arg*") != 0)
				name_field(arguments, argument, arena);
	}
	return true;
}

bool arguments_need_source(const argument_list *arguments)
{
	vector_for_each(argument, arguments) {
		const char *text = argument->expression;

		if (!argument->is_raw && (*text != '$' || text[1 + identifier_length(text + 1)]))
			return true;
	}
	return false;
}
