/* The functions and macros that print formats call. */
#include "host/decode/text/parser.h"

struct helper {
	const char *name;
	expression_ref (*parse)(struct parser *, const struct helper *);
	enum expression_kind kind;
	unsigned number; /* of operands, or the size of the value */
};

static expression_ref build_text(struct parser *parser, struct expression node)
{
	node.type = c_pointer_to(parser->builder.formats, c_integer(1, false));
	return build_node(&parser->builder, node);
}

static expression_ref parse_operands(struct parser *parser, const struct helper *helper)
{
	struct expression node = {.kind = helper->kind};

	for (unsigned i = 0; i < helper->number; i++) {
		if (i)
			parse_expect(parser, ",");
		node.operands[i] = parse_expression(parser);
	}
	return build_text(parser, node);
}

/* "{ VALUE, NAME }". False for the entry that ends a table. */
static bool parse_entry(struct parser *parser, struct c_type type, struct named_value *entry)
{
	parse_expect(parser, "{");
	if (lexer_accept(&parser->lexer, "}"))
		return false;
	parser->in_table = true;
	expression_ref value = build_cast(&parser->builder, type, parse_expression(parser));

	parser->in_table = false;
	expression_ref name =
		lexer_accept(&parser->lexer, ",") ? parse_expression(parser) : build_unknown();

	lexer_accept(&parser->lexer, ",");
	parse_expect(parser, "}");
	if (value->kind == EXPRESSION_CONSTANT)
		*entry = (struct named_value){value->value, name->literal};
	return name->kind == EXPRESSION_LITERAL;
}

/* An entry whose value is unknown is left out, so its value prints as a number. */
static expression_ref parse_table(struct parser *parser, const struct helper *helper)
{
	struct c_type type = c_integer(helper->number ?: parser->builder.formats->long_size, false);
	struct expression node = {
		.kind = helper->kind,
		.operands = {build_cast(&parser->builder, type, parse_expression(parser))}};
	VECTOR(struct named_value) names = {0};
	bool open = true;

	if (helper->kind == EXPRESSION_FLAGS) {
		parse_expect(parser, ",");
		node.literal = parse_expression(parser)->literal;
	}
	while (lexer_accept(&parser->lexer, ",") && !lexer_is(&parser->lexer, ")")) {
		struct named_value entry = {0};

		open &= parse_entry(parser, type, &entry);
		if (open && entry.name.data)
			vector_push(&names, entry);
	}
	node.names =
		arena_copy(parser->builder.arena, names.items, names.count * sizeof(*names.items));
	node.name_count = names.count;
	vector_free(&names);
	return build_text(parser, node);
}

static expression_ref parse_dynamic(struct parser *parser, const struct helper *helper)
{
	struct builder *builder = &parser->builder;
	const struct field *field = parse_field_name(parser);
	expression_ref array = field ? build_array(builder, field) : build_unknown();
	expression_ref length = build_node(builder, (struct expression){.kind = EXPRESSION_LENGTH,
									.type = c_integer(4, false),
									.field = array->field});
	struct expression node = {.kind = helper->kind, .operands = {array}};

	if (helper->kind == EXPRESSION_ARRAY)
		return build_cast(builder, c_pointer_to(builder->formats, c_integer(1, false)),
				  array);
	if (helper->kind == EXPRESSION_LENGTH)
		return length;
	if (helper->kind == EXPRESSION_LIST) {
		parse_expect(parser, ",");
		node.operands[2] = parse_expression(parser);
		node.operands[1] =
			build_binary(builder, OPERATION_DIVIDE, length, node.operands[2]);
	}
	return build_text(parser, node);
}

static expression_ref parse_swap(struct parser *parser, const struct helper *helper)
{
	return build_node(&parser->builder,
			  (struct expression){.kind = helper->kind,
					      .type = c_integer(helper->number, false),
					      .operands = {parse_expression(parser)}});
}

/* A builtin whose value is one of its operands; the others only advise the compiler. */
static expression_ref parse_hinted(struct parser *parser, const struct helper *helper)
{
	for (unsigned i = 0; i < helper->number; i++) {
		lexer_skip_to(&parser->lexer, ",");
		parse_expect(parser, ",");
	}
	expression_ref value = parse_expression(parser);

	lexer_skip_to(&parser->lexer, "");
	return value;
}

static expression_ref parse_as_false(struct parser *parser, const struct helper *helper)
{
	(void)helper;
	lexer_skip_to(&parser->lexer, "");
	return build_constant(&parser->builder, 0, C_INT);
}

static expression_ref parse_nanoseconds(struct parser *parser, const struct helper *helper)
{
	struct builder *builder = &parser->builder;

	return build_binary(builder, helper->number ? OPERATION_DIVIDE : OPERATION_REMAINDER,
			    parse_expression(parser),
			    build_constant(builder, SECOND, c_integer(8, false)));
}

static const struct helper helpers[] = {
	{"__get_str", parse_dynamic, EXPRESSION_ARRAY, 0},
	{"__get_rel_str", parse_dynamic, EXPRESSION_ARRAY, 0},
	{"__get_dynamic_array", parse_dynamic, EXPRESSION_ARRAY, 0},
	{"__get_rel_dynamic_array", parse_dynamic, EXPRESSION_ARRAY, 0},
	{"__get_sockaddr", parse_dynamic, EXPRESSION_ARRAY, 0},
	{"__get_rel_sockaddr", parse_dynamic, EXPRESSION_ARRAY, 0},
	{"__get_dynamic_array_len", parse_dynamic, EXPRESSION_LENGTH, 0},
	{"__get_rel_dynamic_array_len", parse_dynamic, EXPRESSION_LENGTH, 0},
	{"__get_bitmask", parse_dynamic, EXPRESSION_BITMASK, 0},
	{"__get_rel_bitmask", parse_dynamic, EXPRESSION_BITMASK, 0},
	{"__get_cpumask", parse_dynamic, EXPRESSION_BITMASK, 0},
	{"__get_rel_cpumask", parse_dynamic, EXPRESSION_BITMASK, 0},
	{"__print_dynamic_array", parse_dynamic, EXPRESSION_LIST, 0},
	{"__print_symbolic", parse_table, EXPRESSION_SYMBOLIC, 0},
	{"__print_symbolic_u64", parse_table, EXPRESSION_SYMBOLIC, 8},
	{"__print_flags", parse_table, EXPRESSION_FLAGS, 0},
	{"__print_flags_u64", parse_table, EXPRESSION_FLAGS, 8},
	{"__print_hex", parse_operands, EXPRESSION_HEX, 2},
	{"__print_hex_str", parse_operands, EXPRESSION_HEX_STRING, 2},
	{"__print_hex_dump", parse_operands, EXPRESSION_HEX_DUMP, 7},
	{"__print_array", parse_operands, EXPRESSION_LIST, 3},
	{"__print_ns_to_secs", parse_nanoseconds, EXPRESSION_BINARY, 1},
	{"__print_ns_without_secs", parse_nanoseconds, EXPRESSION_BINARY, 0},
	{"__fswab16", parse_swap, EXPRESSION_SWAP, 2},
	{"__fswab32", parse_swap, EXPRESSION_SWAP, 4},
	{"__fswab64", parse_swap, EXPRESSION_SWAP, 8},
	{"__builtin_bswap16", parse_swap, EXPRESSION_SWAP, 2},
	{"__builtin_bswap32", parse_swap, EXPRESSION_SWAP, 4},
	{"__builtin_bswap64", parse_swap, EXPRESSION_SWAP, 8},
	{"__builtin_expect", parse_hinted, EXPRESSION_UNKNOWN, 0},
	/* The kernel chooses between a form for constants and a general one, which comes last. */
	{"__builtin_choose_expr", parse_hinted, EXPRESSION_UNKNOWN, 2},
	{"__builtin_constant_p", parse_as_false, EXPRESSION_UNKNOWN, 0},
};

expression_ref parse_call(struct parser *parser, struct lexer name)
{
	const struct helper *helper = helpers, *end = helpers + ARRAY_SIZE(helpers);
	expression_ref result = build_unknown();

	while (helper < end && !lexer_is(&name, helper->name))
		helper++;
	if (helper < end)
		result = helper->parse(parser, helper);
	else
		lexer_skip_to(&parser->lexer, "");
	parse_expect(parser, ")");
	return result;
}
