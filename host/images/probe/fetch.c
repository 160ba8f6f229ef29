#include "host/images/probe/fetch.h"

#include <inttypes.h>

#include "host/images/probe/expressions.h"
#include "host/images/probe/usdt.h"
#include "host/images/probe/variables.h"

enum {
	/* The kernel's limits. */
	MAX_FETCH_LENGTH = 63,
	MAX_ARRAY_LENGTH = 64,
	MAX_NAMES_SHOWN = 400, /* characters */
};

/* All errors here are the end of a sentence about the value. */
struct fetcher {
	const struct subject *subject;
	const struct site *site;
	enum field_join join;
	struct error *error;
};

/* As the kernel spells an integer's type: s, u or x, and the bits. */
struct integer {
	char letter;
	unsigned size;
};

#define TEXT(fetcher, ...) arena_printf((fetcher)->subject->arena, __VA_ARGS__)

static const char *type_text(const struct fetcher *fetcher, struct integer type)
{
	return TEXT(fetcher, "%c%u", type.letter, 8 * type.size);
}

static uint64_t low_bits(uint64_t value, uint64_t bits)
{
	return bits < 64 ? value & ((UINT64_C(1) << bits) - 1) : value;
}

static const char *constant_text(const struct fetcher *fetcher, uint64_t value)
{
	return TEXT(fetcher, "\\%#" PRIx64,
		    low_bits(value, 8 * (uint64_t)fetcher->subject->target->long_size));
}

static struct fetch single(const char *text, const char *type)
{
	return (struct fetch){.text = {text}, .type = {type}};
}

/* The kernel cuts bits out of a unit of `size` bytes, but never extends their sign. */
static struct fetch bits_of(const struct fetcher *fetcher, const char *text, uint64_t shift,
			    uint64_t bits, unsigned size, struct integer type)
{
	struct fetch fetch =
		single(text, TEXT(fetcher, "b%" PRIu64 "@%" PRIu64 "/%u", bits, shift, 8 * size));

	if (type.letter == 's') {
		fetch.join = JOIN_SIGNED_BITS;
		fetch.text[1] = constant_text(fetcher, bits);
		fetch.type[1] = "u8";
	}
	return fetch;
}

static bool fetch_from_memory(const struct fetcher *fetcher, struct operand address,
			      uint64_t offset, uint64_t bits, struct integer type,
			      struct fetch *fetch)
{
	unsigned size = 1;

	address.addend += offset / 8;
	offset %= 8;
	while (UINT64_C(8) * size < offset + bits)
		size *= 2;
	if (size > sizeof(uint64_t))
		return fail(fetcher->error, "spans more than 8 bytes");

	uint64_t shift =
		fetcher->subject->target->big_endian ? UINT64_C(8) * size - offset - bits : offset;

	if (bits != UINT64_C(8) * type.size || offset)
		*fetch = bits_of(fetcher, operand_memory_text(fetcher->subject, address), shift,
				 bits, size, type);
	else if (fetcher->join == JOIN_SUM && size <= fetcher->subject->target->long_size)
		*fetch = (struct fetch){
			JOIN_SUM,
			{operand_load(fetcher->subject, address, size).base, "\\0"},
			{TEXT(fetcher, "x%u", 8 * fetcher->subject->target->long_size),
			 type_text(fetcher, type)}};
	else
		*fetch = single(operand_memory_text(fetcher->subject, address),
				type_text(fetcher, type));
	return true;
}

static uint64_t extend_sign(uint64_t value, uint64_t bits)
{
	return value >> (bits - 1) & 1 ? value | ~low_bits(UINT64_MAX, bits) : value;
}

static bool fetch_from_value(const struct fetcher *fetcher, struct operand value, uint64_t shift,
			     uint64_t bits, struct integer type, struct fetch *fetch)
{
	const tw_Target *target = fetcher->subject->target;
	unsigned word = target->long_size;
	bool is_whole = !shift && bits == UINT64_C(8) * type.size;

	if (!value.base) {
		value.addend = low_bits(value.addend >> shift, bits);
		value.addend = type.letter == 's' ? extend_sign(value.addend, bits) : value.addend;
	} else if (value.is_symbol || shift + bits > UINT64_C(8) * (value.valid_size ?: word) ||
		   (!is_whole && value.addend)) {
		return fail(fetcher->error, "is computed in a way that a probe cannot follow");
	} else if (!is_whole) {
		*fetch = bits_of(fetcher, value.base, shift, bits, word, type);
		return true;
	}
	/* A narrower type would make the kernel load the wrong end of a big-endian word. */
	if (fetcher->join == JOIN_SUM || (value.base && value.addend) ||
	    (value.is_loaded && target->big_endian && type.size < word))
		*fetch = (struct fetch){JOIN_SUM,
					{value.base ?: "\\0", constant_text(fetcher, value.addend)},
					{TEXT(fetcher, "x%u", 8 * word), type_text(fetcher, type)}};
	else
		*fetch = single(value.base ?: constant_text(fetcher, value.addend),
				type_text(fetcher, type));
	return true;
}

/* The low `type.size` bytes of an object. */
static bool fetch_whole(const struct fetcher *fetcher, const struct object *object,
			struct integer type, struct fetch *fetch)
{
	bool big_endian = fetcher->subject->target->big_endian;
	uint64_t all_bits = object->bit_size ?: 8 * object->type.size, offset;
	uint64_t bits = MIN(all_bits, UINT64_C(8) * type.size);
	const struct piece *piece = object_piece(object, &offset, fetcher->error);

	if (!piece)
		return false;
	if (piece->kind == PIECE_POINTER)
		return fail(fetcher->error, "is optimised out here, unlike what it points to");
	offset += big_endian ? all_bits - bits : 0;
	if (piece->kind == PIECE_MEMORY)
		return fetch_from_memory(fetcher, piece->operand, offset, bits, type, fetch);

	uint64_t piece_bits = 8 * (piece->size ?: object->variable_size);

	if (offset + bits > MIN(piece_bits, 64))
		return fail(fetcher->error, "is optimised out here");
	return fetch_from_value(fetcher, piece->operand,
				big_endian ? piece_bits - offset - bits : offset, bits, type,
				fetch);
}

static bool fetch_halves(const struct fetcher *fetcher, const struct object *object,
			 struct integer type, struct fetch *fetch)
{
	struct fetcher plain = *fetcher;
	struct object half = *object;
	struct fetch part = single("", "");

	plain.join = JOIN_NONE;
	half.type.size = type.size = sizeof(uint32_t);
	*fetch = (struct fetch){.join = JOIN_HALVES};
	for (unsigned high = 0; high < 2; high++) {
		half.bit_offset = object->bit_offset +
				  (high != fetcher->subject->target->big_endian ? 32 : 0);
		if (!fetch_whole(&plain, &half, type, &part))
			return false;
		if (part.join || part.type[0][0] == 'b')
			return fail(fetcher->error,
				    "is computed in a way that a probe cannot follow");
		fetch->text[high] = part.text[0];
		fetch->type[high] = part.type[0];
	}
	return true;
}

static bool fetch_integer(const struct fetcher *fetcher, const struct object *object,
			  struct integer type, struct fetch *fetch)
{
	struct error ignored;
	uint64_t offset;
	const struct piece *piece = object_piece(object, &offset, &ignored);
	uint64_t size = object->type.size;

	if (!size || size > sizeof(uint64_t) || size & (size - 1))
		return fail(fetcher->error, "has a type that a probe cannot record");
	if (size > fetcher->subject->abi->word_size && size == sizeof(uint64_t) &&
	    !object->bit_size && fetcher->subject->abi->word_size) {
		struct object low = *object;

		if (type.size == size &&
		    (fetcher->join == JOIN_HALVES || !piece || piece->kind != PIECE_MEMORY))
			return fetch_halves(fetcher, object, type, fetch);
		low.type.size = type.size;
		low.bit_offset += fetcher->subject->target->big_endian ? 8 * (size - type.size) : 0;
		return fetch_whole(fetcher, &low, type, fetch);
	}
	return fetch_whole(fetcher, object, type, fetch);
}

/* Strings and arrays, which lie in the object if it is an array, and else where it points. */
static bool fetch_run(const struct fetcher *fetcher, struct object *object, const char *type,
		      struct fetch *fetch)
{
	uint64_t offset;

	if (object->type.kind != TYPE_ARRAY && object->type.kind != TYPE_RECORD &&
	    !object_follow(fetcher->subject, fetcher->site, object, fetcher->error))
		return false;
	object->type.size = 1;

	const struct piece *piece = object_piece(object, &offset, fetcher->error);

	if (!piece)
		return false;
	if (piece->kind != PIECE_MEMORY || piece->size)
		return fail(fetcher->error, "is not in one piece of memory; name an element");

	struct operand address = piece->operand;

	address.addend += offset / 8;
	*fetch = single(operand_memory_text(fetcher->subject, address), type);
	return true;
}

static char letter_of(const struct type *type)
{
	return type->kind == TYPE_SIGNED ? 's' : type->kind == TYPE_UNSIGNED ? 'u' : 'x';
}

static bool fetch_array(const struct fetcher *fetcher, struct object *object, struct fetch *fetch)
{
	struct type element = type_element(fetcher->subject, &object->type);
	uint64_t count = element.size ? object->type.size / element.size : 0;

	if (element.is_char)
		return fetch_run(fetcher, object, "string", fetch);
	if (!count || count > MAX_ARRAY_LENGTH || element.size > sizeof(uint64_t) ||
	    (letter_of(&element) == 'x' && element.kind != TYPE_POINTER))
		return fail(fetcher->error, "is no array of up to %d integers; name an element",
			    MAX_ARRAY_LENGTH);
	return fetch_run(fetcher, object,
			 TEXT(fetcher, "%c%" PRIu64 "[%" PRIu64 "]", letter_of(&element),
			      8 * element.size, count),
			 fetch);
}

static bool fetch_by_own_type(const struct fetcher *fetcher, struct object *object,
			      struct fetch *fetch)
{
	struct type *type = &object->type;
	struct integer own = {letter_of(type), (unsigned)type->size};
	AUTO(buffer_free) struct buffer names = {0};

	switch (type->kind) {
	case TYPE_VOID:
		return fail(fetcher->error, "has a type that a probe cannot record");
	case TYPE_FLOAT:
		return fetch_integer(fetcher, object, own, fetch) &&
		       fail(fetcher->error,
			    "is a floating-point number, of which a probe records only the bits; add :x%u for those",
			    8 * own.size);
	case TYPE_RECORD:
		type_add_member_names(fetcher->subject, type, MAX_NAMES_SHOWN, &names);
		return fail(fetcher->error, "is a structure; name one of its members: %s",
			    buffer_text(&names));
	case TYPE_ARRAY:
		return fetch_array(fetcher, object, fetch);
	default:
		if (type->kind == TYPE_POINTER && type_element(fetcher->subject, type).is_char)
			return fetch_run(fetcher, object, "string", fetch);
		return fetch_integer(fetcher, object, own, fetch);
	}
}

static bool fetch_by_given_type(const struct fetcher *fetcher, struct object *object,
				const char *given, struct fetch *fetch)
{
	struct fetcher plain = *fetcher;
	char *end;
	unsigned long bits = strtoul(given + 1, &end, 10);
	struct integer type = {*given, (unsigned)MIN(bits / 8, object->type.size)};

	if (strcmp(given + (*given == 'u'), "string") == 0 || strchr(given, '['))
		return fetch_run(fetcher, object, given, fetch);
	if (object->type.kind == TYPE_ARRAY)
		return fail(fetcher->error,
			    "is an array; name an element, or give a type such as x8[16]");
	if (strchr("sux", *given) && !*end && (bits == 8 || bits == 16 || bits == 32 || bits == 64))
		return fetch_integer(fetcher, object, type, fetch);
	/* Any other, such as symbol, is for the kernel to understand. */
	plain.join = JOIN_NONE;
	if (!fetch_integer(&plain, object, (struct integer){'x', (unsigned)object->type.size},
			   fetch))
		return false;
	fetch->type[0] = given;
	return !fetch->join || fail(fetcher->error, "cannot be given the type %s here", given);
}

static bool fetch_value(const struct fetcher *fetcher, const struct argument *argument,
			struct fetch *fetch)
{
	struct object object;
	struct error cause;
	struct fetcher inner = {fetcher->subject, fetcher->site, fetcher->join, &cause};

	*fetch = single("", "");
	if (!expression_locate(fetcher->subject, fetcher->site, argument->expression, &object,
			       fetcher->error))
		return false;
	if (!(argument->type ? fetch_by_given_type(&inner, &object, argument->type, fetch)
			     : fetch_by_own_type(&inner, &object, fetch)))
		return fail(fetcher->error, "%s %s", argument->expression, cause.text);
	return strlen(fetch->text[0]) + 1 + strlen(fetch->type[0]) <= MAX_FETCH_LENGTH ||
	       fail(fetcher->error, "%s goes through more pointers than the kernel can follow",
		    argument->expression);
}

/* The kernel knows $argN only for its own functions, and not on every architecture. */
static bool fetch_raw(const struct fetcher *fetcher, const char *text, struct fetch *fetch)
{
	const char *found = strstr(text, "$arg");
	size_t length = found ? 1 + identifier_length(found + 1) : 0;
	struct fetcher plain = *fetcher;

	*fetch = single(text, NULL);
	if (!found || !argument_position(found))
		return true;

	struct argument inner = {.expression = TEXT(fetcher, "%.*s", (int)length, found),
				 .type = "x64"};

	plain.join = JOIN_NONE;
	if (!fetch_value(&plain, &inner, fetch))
		return false;
	if (fetch->join)
		return fail(fetcher->error, "%s is computed here, so it cannot be part of %s",
			    inner.expression, text);
	*fetch = single(TEXT(fetcher, "%.*s%s%s", (int)(found - text), text, fetch->text[0],
			     found + length),
			NULL);
	return true;
}

/* A kernel with BTF knows its functions' parameters by name, and a new one keeps them for a return.
 */
static bool is_left_to_kernel(const struct subject *subject, const struct site *site,
			      const struct argument *argument)
{
	const char *text = argument->expression;

	if (!subject->is_kernel || !site->is_entry)
		return false;
	if (site->on_return && !starts_with(text + strspn(text, "*"), "$retval"))
		return true;
	return !subject->abi->word_size ||
	       (!subject->source &&
		arguments_need_source(&(argument_list){(void *)argument, 1, 1}));
}

bool fetch_argument(const struct subject *subject, const struct site *site,
		    const struct argument *argument, enum field_join join, struct fetch *fetch,
		    struct error *error)
{
	struct fetcher fetcher = {subject, site, join, error};

	if (is_left_to_kernel(subject, site, argument)) {
		*fetch = single(argument->expression, argument->type);
		return true;
	}
	return argument->is_raw ? fetch_raw(&fetcher, argument->expression, fetch)
				: fetch_value(&fetcher, argument, fetch);
}

static bool has_value(const struct subject *subject, const struct site *site, const char *name)
{
	struct fetch fetch;
	struct object object;
	struct error ignored;

	if (fetch_value(&(struct fetcher){subject, site, JOIN_NONE, &ignored},
			&(struct argument){.expression = name}, &fetch))
		return true;
	if (!expression_locate(subject, site, name, &object, &ignored))
		return false;
	/* What cannot be recorded whole may have parts that can. */
	for (size_t i = 0; i < object.storage.count; i++) {
		enum piece_kind kind = object.storage.pieces[i].kind;

		if (kind == PIECE_POINTER ||
		    (kind > PIECE_UNREACHABLE && object.type.kind >= TYPE_ARRAY))
			return true;
	}
	return false;
}

void fetch_survey(const struct subject *subject, const struct site *site,
		  void (*visit)(void *context, const char *name, const char *type), void *context)
{
	AUTO(variable_list_free) variable_list variables = {0};
	struct error ignored;
	struct fetch fetch;

	for (unsigned i = 1; site->operands && i <= usdt_operand_count(site); i++) {
		struct argument operand = {.expression = arena_printf(subject->arena, "$arg%u", i)};

		if (fetch_argument(subject, site, &operand, JOIN_NONE, &fetch, &ignored))
			visit(context, operand.expression,
			      fetch.join == JOIN_HALVES ? "64 bits"
							: fetch.type[fetch.join != JOIN_NONE]);
	}
	variables_list(site, &variables);
	vector_for_each(variable, &variables) {
		AUTO(buffer_free) struct buffer type = {0};
		bool is_hidden = !variable->name;

		for (const struct variable *later = variable + 1;
		     !is_hidden && later <= &vector_last(&variables); later++)
			is_hidden = later->name && strcmp(later->name, variable->name) == 0;
		if (is_hidden || !has_value(subject, site, variable->name))
			continue;
		type_add_name(&variable->die, &type);
		visit(context, variable->name, buffer_text(&type));
	}
}
