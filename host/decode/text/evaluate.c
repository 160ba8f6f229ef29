/* Evaluates an expression over one event's bytes. */
#include "host/base/text.h"
#include "host/decode/text/expression.h"
#include "host/decode/text/pointer.h"

static uint64_t give_up(struct evaluation *evaluation)
{
	evaluation->unknown = true;
	return 0;
}

static uint64_t divide(expression_ref expression, uint64_t left, uint64_t right,
		       struct evaluation *evaluation)
{
	bool quotient = expression->operation == OPERATION_DIVIDE;

	if (!right)
		return give_up(evaluation);
	if (!expression->type.is_signed)
		return quotient ? left / right : left % right;
	if (right == UINT64_MAX) /* dividing the most negative number by -1 would trap */
		return quotient ? -left : 0;
	return (uint64_t)(quotient ? (int64_t)left / (int64_t)right
				   : (int64_t)left % (int64_t)right);
}

static uint64_t operate(expression_ref expression, struct evaluation *evaluation)
{
	uint64_t left = evaluate_number(expression->operands[0], evaluation);
	uint64_t right = evaluate_number(expression->operands[1], evaluation);
	struct c_type type = expression->operands[0]->type;
	/* Flipping the top bit orders signed numbers as unsigned ones. */
	uint64_t bias = (uint64_t)type.is_signed << 63, shift = right & (type.size > 4 ? 63 : 31);

	switch (expression->operation) {
	case OPERATION_MULTIPLY:
		return left * right;
	case OPERATION_ADD:
		return left + right;
	case OPERATION_SUBTRACT:
		return left - right;
	case OPERATION_SHIFT_LEFT:
		return left << shift;
	case OPERATION_SHIFT_RIGHT:
		return type.is_signed ? (uint64_t)((int64_t)left >> shift) : left >> shift;
	case OPERATION_AND:
		return left & right;
	case OPERATION_XOR:
		return left ^ right;
	case OPERATION_OR:
		return left | right;
	case OPERATION_LESS:
		return (left ^ bias) < (right ^ bias);
	case OPERATION_GREATER:
		return (left ^ bias) > (right ^ bias);
	case OPERATION_AT_MOST:
		return (left ^ bias) <= (right ^ bias);
	case OPERATION_AT_LEAST:
		return (left ^ bias) >= (right ^ bias);
	case OPERATION_EQUAL:
		return left == right;
	case OPERATION_UNEQUAL:
		return left != right;
	default:
		return divide(expression, left, right, evaluation);
	}
}

static expression_ref choose(expression_ref choice, struct evaluation *evaluation)
{
	return choice->operands[evaluate_number(choice->operands[0], evaluation) ? 1 : 2];
}

/* As in the kernel, a pointer may read past its array. Here it stops at the end of the event. */
static struct bytes evaluate_pointer(expression_ref pointer, struct evaluation *evaluation)
{
	struct bytes memory = evaluate_memory(pointer, evaluation), event = evaluation->event;
	size_t offset = (uintptr_t)memory.data - (uintptr_t)event.data;

	if (memory.data && offset < event.size)
		memory.size = event.size - offset;
	return memory;
}

static uint64_t load(expression_ref expression, struct evaluation *evaluation)
{
	struct bytes memory = evaluate_pointer(expression->operands[0], evaluation);

	if (memory.size < expression->type.size)
		return give_up(evaluation);
	return load_uint(memory.data, expression->type.size, evaluation->formats->big_endian);
}

uint64_t evaluate_general(expression_ref expression, struct evaluation *evaluation)
{
	struct c_type type = expression->type;

	switch (expression->kind) {
	case EXPRESSION_BINARY:
		return c_wrap(operate(expression, evaluation), type);
	case EXPRESSION_CAST:
		return c_wrap(evaluate_number(expression->operands[0], evaluation), type);
	case EXPRESSION_CHOICE:
		return evaluate_number(choose(expression, evaluation), evaluation);
	case EXPRESSION_LOAD:
		return c_wrap(load(expression, evaluation), type);
	case EXPRESSION_LENGTH:
		return field_bytes(&expression->field, evaluation->event).size;
	case EXPRESSION_SWAP:
		return __builtin_bswap64(evaluate_number(expression->operands[0], evaluation)) >>
		       (64 - 8 * type.size);
	default:
		return give_up(evaluation);
	}
}

struct bytes evaluate_memory(expression_ref expression, struct evaluation *evaluation)
{
	struct bytes memory = {0};
	uint64_t offset = 0;

	switch (expression->kind) {
	case EXPRESSION_LITERAL:
		return expression->literal;
	case EXPRESSION_CAST:
		return evaluate_memory(expression->operands[0], evaluation);
	case EXPRESSION_CHOICE:
		return evaluate_memory(choose(expression, evaluation), evaluation);
	case EXPRESSION_ARRAY:
		memory = field_bytes(&expression->field, evaluation->event);
		break;
	case EXPRESSION_OFFSET:
		memory = evaluate_memory(expression->operands[0], evaluation);
		offset = evaluate_number(expression->operands[1], evaluation);
		break;
	default:
		break;
	}
	if (memory.data && offset <= memory.size)
		return (struct bytes){memory.data + offset, memory.size - offset};
	give_up(evaluation);
	return (struct bytes){0};
}

static void add_prefixed_hex(struct buffer *out, uint64_t value)
{
	buffer_add(out, "0x", 2);
	text_add_hex(out, value);
}

static void print_symbolic(expression_ref expression, struct evaluation *evaluation,
			   struct buffer *out)
{
	uint64_t value = evaluate_number(expression->operands[0], evaluation);

	for (size_t i = 0; i < expression->name_count; i++) {
		const struct named_value *entry = &expression->names[i];

		if (entry->value != value)
			continue;
		if (!entry->name.size)
			break;
		buffer_add(out, entry->name.data, entry->name.size);
		return;
	}
	add_prefixed_hex(out, value);
}

static void print_flags(expression_ref expression, struct evaluation *evaluation,
			struct buffer *out)
{
	uint64_t flags = evaluate_number(expression->operands[0], evaluation);
	struct bytes delimiter = {0};

	for (size_t i = 0; i < expression->name_count && flags; i++) {
		const struct named_value *entry = &expression->names[i];

		if ((flags & entry->value) != entry->value)
			continue;
		flags &= ~entry->value;
		buffer_add(out, delimiter.data, delimiter.size);
		buffer_add(out, entry->name.data, entry->name.size);
		delimiter = expression->literal;
	}
	if (flags) {
		buffer_add(out, delimiter.data, delimiter.size);
		add_prefixed_hex(out, flags);
	}
}

/* The first `count` elements at a pointer. A negative count is none. */
static struct bytes take_elements(expression_ref pointer, uint64_t count, size_t each,
				  struct evaluation *evaluation)
{
	struct bytes memory = evaluate_pointer(pointer, evaluation);

	if ((int32_t)count < 0)
		count = 0;
	memory.size = (uint32_t)count * each <= memory.size ? (uint32_t)count * each
							    : give_up(evaluation);
	return memory;
}

static void print_list(expression_ref expression, struct evaluation *evaluation, struct buffer *out)
{
	uint64_t count = evaluate_number(expression->operands[1], evaluation);
	uint64_t each = evaluate_number(expression->operands[2], evaluation);

	if (each != 1 && each != 2 && each != 4 && each != 8) {
		give_up(evaluation);
		return;
	}
	struct bytes memory = take_elements(expression->operands[0], count, each, evaluation);

	buffer_add_char(out, '{');
	for (size_t at = 0; at < memory.size; at += each) {
		if (at)
			buffer_add_char(out, ',');
		add_prefixed_hex(
			out, load_uint(memory.data + at, each, evaluation->formats->big_endian));
	}
	buffer_add_char(out, '}');
}

static void print_dump_row(struct bytes row, size_t group, size_t text_column, bool big_endian,
			   struct buffer *out)
{
	size_t start = out->size;

	for (size_t at = 0; at < row.size; at += group)
		buffer_printf(out, "%s%0*llx", at ? " " : "", (int)group * 2,
			      (unsigned long long)load_uint(row.data + at, group, big_endian));
	if (!text_column)
		return;
	buffer_fill(out, ' ', text_column - MIN(text_column, out->size - start));
	for (size_t at = 0; at < row.size; at++)
		buffer_add_char(out, row.data[at] >= ' ' && row.data[at] < 0x7f ? (char)row.data[at]
										: '.');
}

/* Operands: prefix, kind of prefix, row size, group size, bytes, length, whether to add text. */
static void print_dump(expression_ref expression, struct evaluation *evaluation, struct buffer *out)
{
	const expression_ref *operands = expression->operands;
	bool with_offsets = evaluate_number(operands[1], evaluation);
	size_t row_size = evaluate_number(operands[2], evaluation) == 32 ? 32 : 16;
	uint64_t wanted_group = evaluate_number(operands[3], evaluation);
	struct bytes memory =
		take_elements(operands[4], evaluate_number(operands[5], evaluation), 1, evaluation);
	bool with_text = evaluate_number(operands[6], evaluation);

	if (wanted_group != 2 && wanted_group != 4 && wanted_group != 8)
		wanted_group = 1;
	buffer_add_char(out, '\n');
	for (size_t at = 0; at < memory.size; at += row_size) {
		struct bytes row = {memory.data + at, MIN(row_size, memory.size - at)};
		size_t group = row.size % wanted_group ? 1 : wanted_group;
		struct bytes prefix = evaluate_memory(operands[0], evaluation);

		buffer_add(out, prefix.data, MIN(prefix.size, 64));
		if (with_offsets)
			buffer_printf(out, "%08zx: ", at);
		print_dump_row(row, group, with_text ? row_size * 2 + row_size / group + 1 : 0,
			       evaluation->formats->big_endian, out);
		buffer_add_char(out, '\n');
	}
}

static void print_string(expression_ref pointer, struct evaluation *evaluation, struct buffer *out)
{
	if (pointer->is_memory) {
		struct bytes memory = evaluate_memory(pointer, evaluation);

		if (memory.size)
			buffer_add(out, memory.data,
				   strnlen((const char *)memory.data, memory.size));
		return;
	}
	uint64_t address = evaluate_number(pointer, evaluation);
	const char *text =
		address ? printk_table_find(&evaluation->formats->printk, address) : "(null)";

	if (text)
		buffer_add_text(out, text);
	else
		give_up(evaluation);
}

void evaluate_text(expression_ref expression, struct evaluation *evaluation, struct buffer *out)
{
	struct bytes memory;

	while (expression->kind == EXPRESSION_CHOICE)
		expression = choose(expression, evaluation);
	switch (expression->kind) {
	case EXPRESSION_LITERAL:
		buffer_add(out, expression->literal.data, expression->literal.size);
		break;
	case EXPRESSION_SYMBOLIC:
		print_symbolic(expression, evaluation, out);
		break;
	case EXPRESSION_FLAGS:
		print_flags(expression, evaluation, out);
		break;
	case EXPRESSION_HEX:
	case EXPRESSION_HEX_STRING:
		memory = take_elements(expression->operands[0],
				       evaluate_number(expression->operands[1], evaluation), 1,
				       evaluation);
		print_hex_bytes(memory, expression->kind == EXPRESSION_HEX ? ' ' : '\0', out);
		break;
	case EXPRESSION_HEX_DUMP:
		print_dump(expression, evaluation, out);
		break;
	case EXPRESSION_LIST:
		print_list(expression, evaluation, out);
		break;
	case EXPRESSION_BITMASK:
		memory = evaluate_memory(expression->operands[0], evaluation);
		print_bitmap(evaluation->formats, memory, memory.size * 8, out);
		break;
	default:
		print_string(expression, evaluation, out);
	}
}
