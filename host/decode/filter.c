#include "host/decode/filter.h"

#include "common/cpuset.h"
#include "host/decode/format_private.h"
#include "host/decode/text/c_type.h"

#include <ctype.h>
#include <fnmatch.h>

enum {
	MAX_NESTING = 200,
	MAX_GLOB_SUBJECT = 4096
};

/* Longer spellings come before their prefixes. */
static const char *const operators[] = {"==", "!=", "<=", ">=", "<", ">", "&", "~"};
enum comparison {
	EQUAL,
	UNEQUAL,
	AT_MOST,
	AT_LEAST,
	LESS,
	GREATER,
	SHARES_BITS,
	GLOB
};

struct term {
	enum {
		TERM_ALL,
		TERM_ANY,
		TERM_NUMBER,
		TERM_TEXT,
		TERM_CPUS,
		TERM_FUNCTION
	} kind;
	enum comparison comparison;
	bool negated, is_signed;
	const struct field *field; /* NULL for the pseudo-fields CPU and COMM */
	uint64_t number;
	const char *text;
	const struct cpuset *cpus;
	struct term *first, *next;
};

struct filter {
	struct formats *formats;
	struct term *root;
	struct arena arena;
};

struct parser {
	struct filter *filter;
	struct format *format;
	const char *expression, *at;
	const char *missing_field;
	unsigned nesting;
	struct error *error;
};

static struct term *reject(struct parser *parser, const char *problem)
{
	if (*parser->at)
		fail_usage(parser->error, "filter '%s': %s at '%s'", parser->expression, problem,
			   parser->at);
	else
		fail_usage(parser->error, "filter '%s': %s at its end", parser->expression,
			   problem);
	parser->error->code = EINVAL;
	return NULL;
}

static bool accept(struct parser *parser, const char *token)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	if (!starts_with(parser->at, token))
		return false;
	parser->at += strlen(token);
	return true;
}

static const char *take(struct parser *parser, size_t length)
{
	parser->at += length;
	return arena_copy(&parser->filter->arena, parser->at - length, length);
}

/* A quoted string, or a bare word. NULL if there is neither. */
static const char *take_value(struct parser *parser)
{
	bool quoted = accept(parser, "\"") || accept(parser, "'");
	const char *end = quoted ? strchr(parser->at, parser->at[-1])
				 : parser->at + strcspn(parser->at, " \t\r\n()&|=<>");

	if (!end || (!quoted && end == parser->at))
		return NULL;
	const char *value = take(parser, (size_t)(end - parser->at));

	parser->at += quoted;
	return value;
}

static struct term *parse_cpus(struct parser *parser, struct term *term)
{
	struct cpuset *cpus = arena_allocate(&parser->filter->arena, sizeof(*cpus));

	if (!cpuset_parse(cpus, take(parser, strcspn(parser->at, "}"))) || !accept(parser, "}"))
		return reject(parser, "expected a list such as CPUS{0-3,8}");
	if (term->comparison != EQUAL && term->comparison != UNEQUAL &&
	    term->comparison != SHARES_BITS)
		return reject(parser, "CPUS{} takes ==, != or &");
	term->kind = TERM_CPUS;
	term->cpus = cpus;
	return term;
}

static bool parse_number(const char *text, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 0);
	return end != text && !*end && !errno;
}

/* -1 and 0xffffffff are one value to a 32-bit field, but a larger one must not wrap round. */
static uint64_t as_field_holds(const struct field *field, uint64_t number)
{
	bool fits = c_wrap(number, c_integer(field->size, false)) == number ||
		    c_wrap(number, c_integer(field->size, true)) == number;

	return fits ? c_wrap(number, c_integer(field->size, field->is_signed)) : number;
}

static bool can_be_text(const struct field *field)
{
	return field->kind != FIELD_NUMBER || (field->is_pointer && strstr(field->type, "char"));
}

static struct term *parse_value(struct parser *parser, struct term *term, bool is_comm)
{
	const struct field *field = term->field;

	if (accept(parser, "CPUS{"))
		return parse_cpus(parser, term);
	const char *start = parser->at;

	term->text = take_value(parser);
	if (!term->text)
		return reject(parser, "expected a number or a quoted string");
	if (parser->missing_field)
		return term;
	bool is_number = parse_number(term->text, &term->number) && term->comparison != GLOB;
	bool is_text = is_comm ||
		       (field && can_be_text(field) && (field->kind != FIELD_NUMBER || !is_number));
	const char *problem = NULL;

	if (term->kind == TERM_FUNCTION || is_text) {
		if (term->comparison > UNEQUAL && term->comparison != GLOB)
			problem = "text is compared with ==, != or ~";
		if (term->kind != TERM_FUNCTION)
			term->kind = TERM_TEXT;
	} else if (!is_number) {
		problem = "this field is a number, and is compared with a number";
	} else if (field) {
		term->is_signed = field->is_signed;
		term->number = as_field_holds(field, term->number);
	}
	if (problem)
		parser->at = start;
	return problem ? reject(parser, problem) : term;
}

static struct term *parse_comparison(struct parser *parser)
{
	struct term *term = arena_allocate(&parser->filter->arena, sizeof(*term));
	size_t length = 0;

	while (isalnum((unsigned char)parser->at[length]) || parser->at[length] == '_')
		length++;
	if (!length)
		return reject(parser, "expected a field's name");
	const char *name = take(parser, length);

	term->kind = accept(parser, ".function") ? TERM_FUNCTION : TERM_NUMBER;
	accept(parser, ".ustring");
	term->field = format_field(parser->format, name);
	bool is_comm = !term->field && (!strcasecmp(name, "comm") || !strcmp(name, "common_comm"));
	bool is_cpu = !strcasecmp(name, "cpu") || !strcmp(name, "common_cpu");

	if (!term->field && !is_comm && !is_cpu && !parser->missing_field)
		parser->missing_field = name;
	while (!accept(parser, operators[term->comparison]))
		if (++term->comparison > GLOB)
			return reject(parser, "expected one of == != < <= > >= & ~");
	return parse_value(parser, term, is_comm);
}

static struct term *parse_list(struct parser *parser, bool any);

static struct term *parse_operand(struct parser *parser)
{
	bool negated = false;
	struct term *term;

	while (accept(parser, "!"))
		negated = !negated;
	if (accept(parser, "(")) {
		if (++parser->nesting > MAX_NESTING)
			return reject(parser, "too many brackets");
		term = parse_list(parser, true);
		parser->nesting--;
		if (term && !accept(parser, ")"))
			return reject(parser, "expected &&, || or )");
	} else {
		term = parse_comparison(parser);
	}
	if (term)
		term->negated ^= negated;
	return term;
}

/* Terms joined by || if `any`, else by &&. */
static struct term *parse_list(struct parser *parser, bool any)
{
	struct term *list = arena_allocate(&parser->filter->arena, sizeof(*list));
	struct term **link = &list->first;

	list->kind = any ? TERM_ANY : TERM_ALL;
	do {
		*link = any ? parse_list(parser, false) : parse_operand(parser);
		if (!*link)
			return NULL;
		link = &(*link)->next;
	} while (accept(parser, any ? "||" : "&&"));
	return list->first->next ? list : list->first;
}

struct filter *filter_compile(struct format *format, const char *expression, struct error *error)
{
	struct filter *filter = NEW(struct filter);
	struct parser parser = {filter, format, expression, expression, .error = error};

	filter->formats = format->owner;
	filter->root = parse_list(&parser, true);
	if (filter->root && *parser.at)
		filter->root = reject(&parser, "expected && or ||");
	if (filter->root && parser.missing_field) {
		fail_usage(error, "filter '%s': %s:%s has no field '%s'", expression,
			   format->system, format->name, parser.missing_field);
		error->code = ENOENT;
		filter->root = NULL;
	}
	if (filter->root)
		return filter;
	filter_free(filter);
	return NULL;
}

void filter_free(struct filter *filter)
{
	if (filter)
		arena_free(&filter->arena);
	free(filter);
}

static bool number_matches(const struct term *term, uint64_t value)
{
	int order = term->is_signed ? COMPARE((int64_t)value, (int64_t)term->number)
				    : COMPARE(value, term->number);

	switch (term->comparison) {
	case EQUAL:
		return order == 0;
	case UNEQUAL:
		return order != 0;
	case AT_MOST:
		return order <= 0;
	case AT_LEAST:
		return order >= 0;
	case LESS:
		return order < 0;
	case GREATER:
		return order > 0;
	default:
		return value & term->number;
	}
}

static bool text_matches(const struct term *term, const char *text, size_t limit)
{
	size_t length = text ? strnlen(text, limit) : 0;

	if (term->comparison != GLOB)
		return (strncmp(term->text, text ?: "", length) == 0 && !term->text[length]) ==
		       (term->comparison == EQUAL);
	char subject[MAX_GLOB_SUBJECT];
	bool inverted = term->text[0] == '!';

	length = MIN(length, sizeof(subject) - 1);
	memcpy(subject, text ?: "", length);
	subject[length] = '\0';
	return (fnmatch(term->text + inverted, subject, 0) == 0) != inverted;
}

static bool field_text_matches(const struct filter *filter, const struct term *term,
			       struct bytes event)
{
	if (term->field->kind == FIELD_NUMBER) {
		uint64_t address = field_number(term->field, event);

		return text_matches(term, printk_table_find(&filter->formats->printk, address),
				    MAX_GLOB_SUBJECT);
	}
	struct bytes text = field_bytes(term->field, event);

	return text_matches(term, (const char *)text.data, text.size);
}

static bool function_matches(const struct filter *filter, const struct term *term, uint64_t address)
{
	struct kernel_symbol symbol;
	bool known = kallsyms_at(filter->formats->kallsyms, address, &symbol);

	return text_matches(term, known ? symbol.name : NULL, MAX_GLOB_SUBJECT);
}

static bool cpu_mask_matches(const struct filter *filter, const struct term *term,
			     struct bytes mask)
{
	size_t word_size = filter->formats->long_size;
	int shared = 0, members = 0;

	for (size_t at = 0; at + word_size <= mask.size; at += word_size) {
		uint64_t word = load_uint(mask.data + at, word_size, filter->formats->big_endian);

		for (; word; word &= word - 1, members++)
			shared += cpuset_has(term->cpus, (int)at * 8 + __builtin_ctzll(word));
	}
	if (term->comparison == SHARES_BITS)
		return shared;
	return (shared == members && shared == cpuset_count(term->cpus)) ==
	       (term->comparison == EQUAL);
}

static bool term_matches(const struct filter *filter, const struct term *term, struct bytes event,
			 int cpu, const char *comm)
{
	if (term->kind == TERM_ALL || term->kind == TERM_ANY) {
		bool decisive = term->kind == TERM_ANY;

		for (const struct term *part = term->first; part; part = part->next)
			if ((term_matches(filter, part, event, cpu, comm) != part->negated) ==
			    decisive)
				return decisive;
		return !decisive;
	}
	if (term->kind == TERM_TEXT)
		return term->field ? field_text_matches(filter, term, event)
				   : text_matches(term, comm, MAX_GLOB_SUBJECT);
	uint64_t value = term->field ? field_number(term->field, event) : (uint64_t)cpu;

	if (term->kind == TERM_NUMBER)
		return number_matches(term, value);
	if (term->kind == TERM_FUNCTION)
		return function_matches(filter, term, value);
	if (term->field && term->field->kind != FIELD_NUMBER)
		return cpu_mask_matches(filter, term, field_bytes(term->field, event));
	return (value < MAX_CPUS && cpuset_has(term->cpus, (int)value)) !=
	       (term->comparison == UNEQUAL);
}

bool filter_matches(const struct filter *filter, struct bytes event, int cpu, const char *comm)
{
	return term_matches(filter, filter->root, event, cpu, comm) != filter->root->negated;
}
