#include "host/decode/text/parser.h"

#include <ctype.h>

enum {
	MAX_NESTING = 200,
	MAX_LOCALS = 64
};

static const struct binary_operator {
	const char *spelling;
	enum operation operation;
	int precedence;
} binary_operators[] = {
	{"|", OPERATION_OR, 3},		 {"&", OPERATION_AND, 5},
	{"<<", OPERATION_SHIFT_LEFT, 8}, {">>", OPERATION_SHIFT_RIGHT, 8},
	{"+", OPERATION_ADD, 9},	 {"-", OPERATION_SUBTRACT, 9},
	{"*", OPERATION_MULTIPLY, 10},	 {"/", OPERATION_DIVIDE, 10},
	{"%", OPERATION_REMAINDER, 10},	 {"^", OPERATION_XOR, 4},
	{"<", OPERATION_LESS, 7},	 {">", OPERATION_GREATER, 7},
	{"<=", OPERATION_AT_MOST, 7},	 {">=", OPERATION_AT_LEAST, 7},
	{"==", OPERATION_EQUAL, 6},	 {"!=", OPERATION_UNEQUAL, 6},
	{"&&", OPERATION_BOTH, 2},	 {"||", OPERATION_EITHER, 1},
};

static expression_ref parse_unary(struct parser *parser);

/* Jumps to the end of the text, which ends every loop of the parser. */
expression_ref parse_failure(struct parser *parser)
{
	parser->builder.failed = true;
	parser->lexer = lexer_over("");
	return build_unknown();
}

void parse_expect(struct parser *parser, const char *token)
{
	if (!lexer_accept(&parser->lexer, token))
		parse_failure(parser);
}

struct bytes parse_strings(struct parser *parser)
{
	AUTO(buffer_free) struct buffer text = {0};

	for (; parser->lexer.kind == TOKEN_STRING; lexer_advance(&parser->lexer))
		lexer_unquote(&parser->lexer, &text);
	size_t length = strlen(buffer_text(&text));

	return (struct bytes){arena_copy(parser->builder.arena, text.data, length), length};
}

const struct field *parse_field_name(struct parser *parser)
{
	const struct field *field =
		format_field_named(parser->format, parser->lexer.text, parser->lexer.length);

	lexer_advance(&parser->lexer);
	if (!field)
		parse_failure(parser);
	return field;
}

/* As in C, a number gets the smallest type that its suffix allows and its value fits. */
static expression_ref parse_number(struct parser *parser)
{
	const char *end = parser->lexer.text + parser->lexer.length;
	bool is_decimal = parser->lexer.text[0] != '0', is_signed = true;
	bool is_binary = !is_decimal && tolower((unsigned char)parser->lexer.text[1]) == 'b';
	unsigned size = 4, longs = 0;
	char *suffix;
	uint64_t value = is_binary ? strtoull(parser->lexer.text + 2, &suffix, 2)
				   : strtoull(parser->lexer.text, &suffix, 0);

	for (; suffix < end; suffix++) {
		if (*suffix == 'u' || *suffix == 'U')
			is_signed = false;
		else if (*suffix == 'l' || *suffix == 'L')
			size = longs++ ? 8 : parser->builder.formats->long_size;
		else
			return parse_failure(parser);
	}
	if (value > (is_signed && is_decimal ? INT32_MAX : UINT32_MAX))
		size = 8;
	lexer_advance(&parser->lexer);
	return build_constant(&parser->builder, value,
			      c_integer(size, is_signed && !(value >> (8 * size - 1))));
}

static expression_ref parse_character(struct parser *parser)
{
	AUTO(buffer_free) struct buffer text = {0};

	lexer_unquote(&parser->lexer, &text);
	lexer_advance(&parser->lexer);
	return build_constant(&parser->builder, (uint8_t)buffer_text(&text)[0], C_INT);
}

static const struct local *find_local(const struct parser *parser, const struct lexer *name)
{
	for (size_t i = parser->locals.count; i--;) {
		const struct local *local = &parser->locals.items[i];

		if (local->name.length == name->length &&
		    memcmp(local->name.text, name->text, name->length) == 0)
			return local;
	}
	return NULL;
}

/* The kernel's variables are in lower case, and its enum names mostly in upper. */
static expression_ref resolve_name(struct parser *parser, const struct lexer *token)
{
	const struct local *local = find_local(parser, token);
	AUTO_FREE char *name = duplicate(token->text, token->length);
	int64_t value = strcmp(name, "true") == 0;

	if (local)
		return local->value;
	if (value || strcmp(name, "false") == 0 || strcmp(name, "NULL") == 0)
		return build_constant(&parser->builder, (uint64_t)value, C_INT);
	if (!parser->in_table && !strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
		return build_unknown();
	if (kernel_types_enum(&parser->builder.formats->types, name, &value))
		return build_constant(&parser->builder, (uint64_t)value,
				      c_integer(value == (int32_t)value ? 4 : 8, true));
	parser->needs_enums = true;
	return build_unknown();
}

static expression_ref parse_record_field(struct parser *parser)
{
	parse_expect(parser, "->");
	const struct field *field = parse_field_name(parser);

	return field ? build_field(&parser->builder, field) : build_unknown();
}

static bool is_typeof(const struct lexer *lexer)
{
	return lexer_is(lexer, "typeof") || lexer_is(lexer, "__typeof__");
}

static bool starts_type(const struct lexer *lexer)
{
	return c_type_starts(lexer) || is_typeof(lexer);
}

static struct c_type parse_type(struct parser *parser)
{
	struct lexer *lexer = &parser->lexer;
	struct formats *formats = parser->builder.formats;

	lexer_accept(lexer, "const");
	if (!is_typeof(lexer))
		return c_type_parse(lexer, formats, true);
	lexer_advance(lexer);
	parse_expect(parser, "(");
	struct c_type type = c_type_starts(lexer) ? c_type_parse(lexer, formats, true)
						  : parse_expression(parser)->type;

	parse_expect(parser, ")");
	while (lexer_accept(lexer, "*"))
		type = c_pointer_to(formats, type);
	return type;
}

/* After "(". A name that is not a known type is taken for one where nothing else would parse. */
static bool is_cast(const struct parser *parser)
{
	struct lexer ahead = parser->lexer;

	if (ahead.kind != TOKEN_NAME || starts_type(&ahead))
		return ahead.kind == TOKEN_NAME;
	bool named_as_type = ahead.length > 2 && starts_with(ahead.text + ahead.length - 2, "_t");

	lexer_advance(&ahead);
	if (lexer_accept(&ahead, "*"))
		return lexer_is(&ahead, ")") || lexer_is(&ahead, "*");
	if (!lexer_accept(&ahead, ")") || ahead.kind == TOKEN_END)
		return false;
	return ahead.kind != TOKEN_PUNCTUATION || lexer_is(&ahead, "(") || lexer_is(&ahead, "~") ||
	       lexer_is(&ahead, "!") || (named_as_type && lexer_is(&ahead, "-"));
}

static bool starts_declaration(const struct lexer *lexer)
{
	struct lexer ahead = *lexer;

	lexer_advance(&ahead);
	return starts_type(lexer) ||
	       (lexer->kind == TOKEN_NAME && ahead.kind == TOKEN_NAME && !lexer_is(lexer, "else"));
}

static void parse_declaration(struct parser *parser)
{
	struct c_type type = parse_type(parser);

	do {
		struct local local = {.name = parser->lexer};

		lexer_advance(&parser->lexer);
		parse_expect(parser, "=");
		local.value = build_cast(&parser->builder, type, parse_expression(parser));
		if (parser->locals.count == MAX_LOCALS)
			parse_failure(parser);
		else
			vector_push(&parser->locals, local);
	} while (lexer_accept(&parser->lexer, ","));
}

/* The type checks that min() and its kin leave behind. */
static bool skip_assertion(struct parser *parser)
{
	struct lexer end = parser->lexer;
	const char *start = end.text;

	if (!lexer_is(&end, "do") && !lexer_is(&end, "_Static_assert") &&
	    !starts_with(start, "(void)"))
		return false;
	lexer_skip_to(&end, ";");
	if (*start == 'd' &&
	    !memmem(start, (size_t)(end.text - start), "_assert", strlen("_assert")))
		return false;
	parser->lexer = end;
	return true;
}

/* After "({". Declarations and a result are all that it may hold. */
static expression_ref parse_block(struct parser *parser)
{
	size_t outer_locals = parser->locals.count;
	expression_ref result = NULL;

	while (!result) {
		if (starts_declaration(&parser->lexer))
			parse_declaration(parser);
		else if (!skip_assertion(parser))
			result = parse_expression(parser);
		parse_expect(parser, ";");
	}
	parse_expect(parser, "}");
	parser->locals.count = outer_locals;
	return result;
}

/* After "(". */
static expression_ref parse_bracketed(struct parser *parser)
{
	struct lexer *lexer = &parser->lexer;

	if (lexer_is(lexer, "REC")) {
		struct lexer ahead = *lexer;

		lexer_advance(&ahead);
		if (lexer_accept(&ahead, ")")) {
			*lexer = ahead;
			return parse_record_field(parser);
		}
	}
	expression_ref inner =
		lexer_accept(lexer, "{") ? parse_block(parser) : parse_expression(parser);

	while (lexer_accept(lexer, ","))
		inner = parse_expression(parser);
	parse_expect(parser, ")");
	return inner;
}

static expression_ref parse_primary(struct parser *parser)
{
	struct lexer *lexer = &parser->lexer, token = *lexer;
	struct builder *builder = &parser->builder;

	switch (token.kind) {
	case TOKEN_NUMBER:
		return parse_number(parser);
	case TOKEN_CHARACTER:
		return parse_character(parser);
	case TOKEN_STRING:
		return build_node(builder,
				  (struct expression){.kind = EXPRESSION_LITERAL,
						      .type = c_pointer_to(builder->formats,
									   c_integer(1, false)),
						      .is_memory = true,
						      .literal = parse_strings(parser)});
	case TOKEN_NAME:
		lexer_advance(lexer);
		if (lexer_is(&token, "REC"))
			return parse_record_field(parser);
		return lexer_accept(lexer, "(") ? parse_call(parser, token)
						: resolve_name(parser, &token);
	default:
		return lexer_accept(lexer, "(") ? parse_bracketed(parser) : parse_failure(parser);
	}
}

static expression_ref parse_members(struct parser *parser, expression_ref value)
{
	struct lexer *lexer = &parser->lexer;

	for (;;) {
		if (lexer_accept(lexer, "[")) {
			value = build_binary(&parser->builder, OPERATION_ADD, value,
					     parse_expression(parser));
			value = build_load(&parser->builder, value);
			parse_expect(parser, "]");
		} else if (lexer_accept(lexer, ".") || lexer_accept(lexer, "->")) {
			/* ktime_t was once a union of this one member. */
			value = lexer_is(lexer, "tv64") ? value : build_unknown();
			lexer_advance(lexer);
		} else {
			return value;
		}
	}
}

static expression_ref parse_sizeof(struct parser *parser)
{
	struct lexer ahead = parser->lexer;
	uint64_t size;
	bool empty = false;

	if (lexer_accept(&ahead, "(") && starts_type(&ahead)) {
		parser->lexer = ahead;
		size = parse_type(parser).size;
		/* ARRAY_SIZE() adds the size of an empty struct, to check its argument's type. */
		empty = lexer_is(&parser->lexer, "{");
		if (empty)
			lexer_skip_to(&parser->lexer, "");
		parse_expect(parser, ")");
	} else {
		expression_ref operand = parse_unary(parser);

		size = operand->kind == EXPRESSION_ARRAY ? operand->field.size : operand->type.size;
	}
	if (!size && !empty)
		return build_unknown();
	return build_constant(&parser->builder, size,
			      c_integer(parser->builder.formats->long_size, false));
}

static expression_ref address_of(struct builder *builder, expression_ref operand)
{
	if (operand->kind == EXPRESSION_FIELD)
		return build_array(builder, &operand->field);
	if (operand->kind == EXPRESSION_LOAD)
		return operand->operands[0];
	return operand->kind == EXPRESSION_ARRAY ? operand : build_unknown();
}

static expression_ref parse_prefixed(struct parser *parser, char prefix)
{
	struct builder *builder = &parser->builder;
	expression_ref operand = parse_unary(parser);

	switch (prefix) {
	case '-':
		return build_binary(builder, OPERATION_SUBTRACT, build_constant(builder, 0, C_INT),
				    operand);
	case '~':
		return build_binary(builder, OPERATION_XOR, operand,
				    build_constant(builder, UINT64_MAX, C_INT));
	case '!':
		return build_choice(builder, operand, build_constant(builder, 0, C_INT),
				    build_constant(builder, 1, C_INT));
	case '*':
		return build_load(builder, operand);
	case '&':
		return address_of(builder, operand);
	default:
		return operand;
	}
}

/* After "{". Only the value of a ktime_t is known. */
static expression_ref parse_compound_literal(struct parser *parser)
{
	struct lexer *lexer = &parser->lexer;
	expression_ref value = build_unknown();

	if (lexer_accept(lexer, ".") && lexer_accept(lexer, "tv64") && lexer_accept(lexer, "="))
		value = parse_expression(parser);
	lexer_skip_to(lexer, "");
	parse_expect(parser, "}");
	return value;
}

static expression_ref parse_cast_or_postfix(struct parser *parser)
{
	struct lexer start = parser->lexer;

	if (!lexer_accept(&parser->lexer, "(") || !is_cast(parser)) {
		parser->lexer = start;
		return parse_members(parser, parse_primary(parser));
	}
	struct c_type type = parse_type(parser);

	parse_expect(parser, ")");
	if (!lexer_accept(&parser->lexer, "{"))
		return build_cast(&parser->builder, type, parse_unary(parser));
	return parse_members(parser, parse_compound_literal(parser));
}

static expression_ref parse_unary(struct parser *parser)
{
	struct lexer *lexer = &parser->lexer;
	char first = lexer->text[0];
	expression_ref result;

	if (++parser->nesting > MAX_NESTING) {
		result = parse_failure(parser);
	} else if (lexer->length == 1 && strchr("+-~!*&", first)) {
		lexer_advance(lexer);
		result = parse_prefixed(parser, first);
	} else {
		result = lexer_accept(lexer, "sizeof") ? parse_sizeof(parser)
						       : parse_cast_or_postfix(parser);
	}
	parser->nesting--;
	return result;
}

static const struct binary_operator *find_operator(const struct lexer *lexer)
{
	for (size_t i = 0; i < ARRAY_SIZE(binary_operators); i++)
		if (lexer_is(lexer, binary_operators[i].spelling))
			return &binary_operators[i];
	return NULL;
}

static expression_ref parse_binary(struct parser *parser, int precedence)
{
	expression_ref left = parse_unary(parser);
	const struct binary_operator *found;

	while ((found = find_operator(&parser->lexer)) && found->precedence > precedence) {
		lexer_advance(&parser->lexer);
		left = build_binary(&parser->builder, found->operation, left,
				    parse_binary(parser, found->precedence));
	}
	return left;
}

expression_ref parse_expression(struct parser *parser)
{
	expression_ref condition = parse_binary(parser, 0);

	if (!lexer_accept(&parser->lexer, "?"))
		return condition;
	parser->nesting++;
	expression_ref if_true =
		lexer_is(&parser->lexer, ":") ? condition : parse_expression(parser);

	parse_expect(parser, ":");
	expression_ref if_false = parse_expression(parser);

	parser->nesting--;
	return build_choice(&parser->builder, condition, if_true, if_false);
}
