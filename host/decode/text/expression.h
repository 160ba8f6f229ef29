/* A print format's argument: a typed C expression over one event. */
#pragma once

#include "host/decode/text/c_type.h"

enum expression_kind {
	EXPRESSION_UNKNOWN, /* a kernel variable or function */

	/* Numbers. */
	EXPRESSION_CONSTANT,
	EXPRESSION_FIELD,
	EXPRESSION_LENGTH, /* of a dynamic array */
	EXPRESSION_LOAD,
	EXPRESSION_SWAP,
	EXPRESSION_BINARY,

	/* Numbers, memory or text, as their operands are. */
	EXPRESSION_CAST,
	EXPRESSION_CHOICE,

	/* Memory. */
	EXPRESSION_ARRAY,
	EXPRESSION_LITERAL,
	EXPRESSION_OFFSET,

	/* Text from the kernel's print helpers. */
	EXPRESSION_SYMBOLIC,
	EXPRESSION_FLAGS,
	EXPRESSION_HEX,
	EXPRESSION_HEX_STRING,
	EXPRESSION_HEX_DUMP,
	EXPRESSION_LIST,
	EXPRESSION_BITMASK,
};

enum operation {
	OPERATION_MULTIPLY,
	OPERATION_DIVIDE,
	OPERATION_REMAINDER,
	OPERATION_ADD,
	OPERATION_SUBTRACT,
	OPERATION_SHIFT_LEFT,
	OPERATION_SHIFT_RIGHT,
	OPERATION_AND,
	OPERATION_XOR,
	OPERATION_OR,
	OPERATION_LESS,
	OPERATION_GREATER,
	OPERATION_AT_MOST,
	OPERATION_AT_LEAST,
	OPERATION_EQUAL,
	OPERATION_UNEQUAL,
	OPERATION_BOTH,
	OPERATION_EITHER,
};

enum {
	MAX_OPERANDS = 7
};

struct named_value {
	uint64_t value;
	struct bytes name;
};

struct expression {
	enum expression_kind kind;
	enum operation operation;
	struct c_type type;
	bool is_memory; /* points into the event or a literal, so its value as a number is unknown
			 */
	uint32_t cost;	/* the nodes that evaluating it may visit */
	uint64_t value;
	struct field field;
	struct bytes literal;
	const struct named_value *names;
	size_t name_count;
	const struct expression *operands[MAX_OPERANDS];
};

/* Building: each of these applies C's conversions and folds what is constant. */
struct builder {
	struct formats *formats;
	struct arena *arena;
	bool failed; /* the result is then of no use, but safe to build on */
};

typedef const struct expression *expression_ref;

expression_ref build_node(struct builder *builder, struct expression node);
expression_ref build_unknown(void);
expression_ref build_constant(struct builder *builder, uint64_t value, struct c_type type);
expression_ref build_field(struct builder *builder, const struct field *field);
/* A pointer to a field's bytes. */
expression_ref build_array(struct builder *builder, const struct field *field);
expression_ref build_cast(struct builder *builder, struct c_type type, expression_ref operand);
expression_ref build_load(struct builder *builder, expression_ref pointer);
expression_ref build_binary(struct builder *builder, enum operation operation, expression_ref left,
			    expression_ref right);
expression_ref build_choice(struct builder *builder, expression_ref condition,
			    expression_ref if_true, expression_ref if_false);

/* Evaluating: anything that cannot be known sets `unknown`. */
struct evaluation {
	const struct formats *formats;
	struct bytes event;
	bool unknown;
};

uint64_t evaluate_general(expression_ref expression, struct evaluation *evaluation);
/* From the pointer to the end of the array or literal that it points into. */
struct bytes evaluate_memory(expression_ref expression, struct evaluation *evaluation);
/* What %s prints. */
void evaluate_text(expression_ref expression, struct evaluation *evaluation, struct buffer *out);

static inline uint64_t evaluate_number(expression_ref expression, struct evaluation *evaluation)
{
	const struct field *field = &expression->field;

	if (expression->kind == EXPRESSION_CONSTANT)
		return expression->value;
	if (expression->kind == EXPRESSION_FIELD &&
	    (size_t)field->offset + field->size <= evaluation->event.size)
		return field_number(field, evaluation->event);
	return evaluate_general(expression, evaluation);
}
