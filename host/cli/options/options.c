#include "host/cli/options/options.h"

#include <limits.h>
#include <stdio.h>

#include "host/base/buffer.h"
#include "host/base/overwrite.h"
#include "host/base/quantity.h"
#include "host/base/suggest.h"
#include "host/cli/standard_streams.h"

#define SHORTEST_INTERVAL (10 * MILLISECOND)

enum {
	HELP_COLUMN = 30,
	HELP_WIDTH = 100
};

struct parser {
	const struct usage *usage;
	const char *command;
	char **next, **end;
};

struct found_option {
	const struct option_row *row;
	void *settings;
};

static bool is_row(const struct option_row *row)
{
	return row->name || row->letter;
}

static bool needs_value(const struct option_row *row)
{
	return row->value && !starts_with(row->value, "[=");
}

static void print_wrapped(const char *text, int column)
{
	while (*text) {
		int length = (int)strcspn(text, " ");

		if (column > HELP_COLUMN && column + 1 + length > HELP_WIDTH)
			column = printf("\n%*s", HELP_COLUMN, "") - 1;
		column += printf(" %.*s", length, text);
		text += length + (text[length] == ' ');
	}
	putchar('\n');
}

static void print_row(const struct option_row *row)
{
	int column = row->letter ? printf("  -%c%s", row->letter, row->name ? ", " : "")
				 : printf("%6s", "");

	if (row->name)
		column += printf("--%s", row->name);
	if (row->value)
		column += printf("%s%s", needs_value(row) ? " " : "", row->value);
	if (column >= HELP_COLUMN) {
		putchar('\n');
		column = 0;
	}
	printf("%*s", HELP_COLUMN - column, "");
	print_wrapped(row->help, HELP_COLUMN);
}

static void print_paragraph(const char *heading, const char *text)
{
	if (text && *text)
		printf("%s%s%s", heading, text, text[strlen(text) - 1] == '\n' ? "" : "\n");
}

static _Noreturn void print_help_and_exit(const struct usage *usage)
{
	print_paragraph("Usage: ", usage->synopsis);
	print_paragraph("\n", usage->description);
	for (const struct option_table *table = usage->tables; table && table->rows; table++) {
		printf("\n%s:\n", table->title ? table->title : "Options");
		for (const struct option_row *row = table->rows; is_row(row); row++) {
			if (row->help)
				print_row(row);
		}
	}
	print_paragraph("\nExamples:\n", usage->examples);
	exit(finish_stdout(0));
}

/* By name if there is one, else by letter. */
static struct found_option find_option(const struct usage *usage, struct suggestion *name,
				       char letter)
{
	for (const struct option_table *table = usage->tables; table && table->rows; table++) {
		for (const struct option_row *row = table->rows; is_row(row); row++) {
			if (name ? row->name && strcmp(row->name, name->typed) == 0
				 : row->letter == letter)
				return (struct found_option){row, table->settings};
			if (name && row->name)
				suggestion_offer(name, row->name);
		}
	}
	return (struct found_option){0};
}

static bool apply_option(struct parser *parser, struct found_option option, const char *spelling,
			 const char *value, struct error *error)
{
	if (value && !option.row->value)
		return fail_usage(error, "%s takes no value", spelling);
	if (!value && needs_value(option.row)) {
		if (parser->next == parser->end)
			return fail_usage(error, "%s needs a value: %s %s", spelling, spelling,
					  option.row->value);
		value = *parser->next++;
	}
	return option.row->apply((char *)option.settings + option.row->offset, value, error) ||
	       fail_within(error, "%s", spelling);
}

static bool fail_unknown(const struct parser *parser, const char *spelling, struct error *error)
{
	return fail_usage(error, "unknown option '%s'; `tracewire %s --help` lists them", spelling,
			  parser->command);
}

static bool parse_long(struct parser *parser, const char *word, struct error *error)
{
	size_t length = strcspn(word, "=");
	AUTO_FREE char *spelling = duplicate(word, length);
	struct suggestion name = {.typed = spelling + 2};
	struct found_option option = find_option(parser->usage, &name, 0);

	if (option.row)
		return apply_option(parser, option, spelling,
				    word[length] ? word + length + 1 : NULL, error);
	if (strcmp(word, "--help") == 0)
		print_help_and_exit(parser->usage);
	suggestion_offer(&name, "help");
	if (name.best)
		return fail_usage(error, "unknown option '%s'; did you mean '--%s'?", spelling,
				  name.best);
	return fail_unknown(parser, spelling, error);
}

static bool parse_letters(struct parser *parser, const char *letters, struct error *error)
{
	for (; *letters; letters++) {
		const char spelling[] = {'-', *letters, '\0'};
		struct found_option option = find_option(parser->usage, NULL, *letters);

		if (!option.row && *letters == 'h')
			print_help_and_exit(parser->usage);
		if (!option.row)
			return fail_unknown(parser, spelling, error);
		if (option.row->value && letters[1])
			return apply_option(parser, option, spelling, letters + 1, error);
		if (!apply_option(parser, option, spelling, NULL, error))
			return false;
	}
	return true;
}

bool options_parse(const struct usage *usage, int argc, char **argv, struct operands *operands,
		   struct error *error)
{
	struct parser parser = {usage, argv[0], argv + 1, argv + argc};
	bool only_operands = false;

	/* The operands are gathered in argv itself, behind the word being read. */
	*operands = (struct operands){.words = argv + 1};
	while (parser.next < parser.end) {
		char *word = *parser.next++;

		if (only_operands || word[0] != '-' || !word[1])
			operands->words[operands->count++] = word;
		else if (strcmp(word, "--") == 0)
			only_operands = true;
		else if (!(word[1] == '-' ? parse_long(&parser, word, error)
					  : parse_letters(&parser, word + 1, error)))
			return false;
	}
	operands->words[operands->count] = NULL;
	return true;
}

bool option_flag(void *setting, const char *value, struct error *error)
{
	(void)value;
	(void)error;
	*(bool *)setting = true;
	return true;
}

bool option_text(void *setting, const char *value, struct error *error)
{
	(void)error;
	*(const char **)setting = value;
	return true;
}

bool option_input_file(void *setting, const char *value, struct error *error)
{
	protect_input(value);
	return option_text(setting, value, error);
}

bool option_count(void *setting, const char *value, struct error *error)
{
	uint64_t count;

	if (!parse_count(value, &count) || count == 0 || count > UINT_MAX)
		return fail_usage(error, "'%s' is not a whole number from 1 to %u", value,
				  UINT_MAX);
	*(unsigned *)setting = (unsigned)count;
	return true;
}

bool option_size(void *setting, const char *value, struct error *error)
{
	return parse_size(value, setting) ||
	       fail_usage(error, "'%s' is not a size, such as 4096, 64K or 2M", value);
}

bool option_duration(void *setting, const char *value, struct error *error)
{
	return parse_duration(value, setting) ||
	       fail_usage(error, "'%s' is not a duration, such as 1.5 (seconds), 30ms or 2m",
			  value);
}

bool option_milliseconds(void *setting, const char *value, struct error *error)
{
	uint64_t *interval = setting, milliseconds;

	if (parse_count(value, &milliseconds) && milliseconds < UINT32_MAX)
		*interval = milliseconds * MILLISECOND;
	else if (strpbrk(value, "smh") && option_duration(interval, value, error))
		return *interval >= SHORTEST_INTERVAL || fail_usage(error, "the shortest is 10 ms");
	return *interval >= SHORTEST_INTERVAL ||
	       fail_usage(error, "'%s' is not a whole number of milliseconds from 10 up", value);
}

bool option_choice(const char *value, const char *const *choices, unsigned *index,
		   struct error *error)
{
	AUTO(buffer_free) struct buffer list = {0};

	for (unsigned i = 0; choices[i]; i++) {
		if (strcasecmp(value, choices[i]) == 0) {
			*index = i;
			return true;
		}
		buffer_printf(&list, "%s%s",
			      i == 0	       ? ""
			      : choices[i + 1] ? ", "
					       : " or ",
			      choices[i]);
	}
	return fail_usage(error, "'%s' is not one of %s", value, buffer_text(&list));
}

bool option_either(const char *value, const char *first, const char *second, bool *is_second,
		   struct error *error)
{
	unsigned index = 0;
	bool known =
		option_choice(value, (const char *const[]){first, second, NULL}, &index, error);

	*is_second = index;
	return known;
}

bool option_jsonl(void *setting, const char *value, struct error *error)
{
	return option_either(value, "text", "jsonl", setting, error);
}
