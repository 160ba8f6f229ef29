/* Turns a print format's arguments into expressions. */
#pragma once

#include "host/decode/text/expression.h"

struct local {
	struct lexer name;
	expression_ref value;
};

struct parser {
	struct builder builder;
	struct lexer lexer;
	const struct format *format;
	VECTOR(struct local) locals;
	unsigned nesting;
	bool in_table;	  /* reading a value for __print_symbolic or __print_flags */
	bool needs_enums; /* met an enum name that nothing resolves */
};

/* One argument. On a syntax that it does not know, it sets builder.failed. */
expression_ref parse_expression(struct parser *parser);
/* Adjacent string tokens, joined and cut at any NUL. The copy ends in NUL. */
struct bytes parse_strings(struct parser *parser);
expression_ref parse_failure(struct parser *parser);
void parse_expect(struct parser *parser, const char *token);
/* The field that the current token names, or NULL after a failure. */
const struct field *parse_field_name(struct parser *parser);
/* A call of one of the kernel's print helpers, or of anything else; after its "(". */
expression_ref parse_call(struct parser *parser, struct lexer name);
