/* Reads C type names, and applies C's rules for integers at the target's sizes. */
#pragma once

#include "host/decode/format_private.h"
#include "host/decode/text/lexer.h"

/* As much of a target's C type as arithmetic needs. */
struct c_type {
	uint32_t size; /* 0: not known */
	bool is_signed, is_bool, is_struct;
	bool is_pointer, pointee_signed;
	uint32_t pointee_size; /* 0: not known */
};

#define C_INT ((struct c_type){.size = 4, .is_signed = true})

static inline struct c_type c_integer(unsigned size, bool is_signed)
{
	return (struct c_type){.size = size, .is_signed = is_signed};
}

/* A value is held in 64 bits, extended as its type's signedness says. */
static inline uint64_t c_wrap(uint64_t value, struct c_type type)
{
	if (type.size >= 8 || !type.size)
		return value;
	return type.is_signed ? sign_extend(value, type.size)
			      : value & ((UINT64_C(1) << 8 * type.size) - 1);
}

struct c_type c_pointer_to(const struct formats *formats, struct c_type pointee);
struct c_type c_promote(struct c_type type);
/* The type in which C does arithmetic on these two. */
struct c_type c_common(struct c_type left, struct c_type right);

/* Whether the token is a keyword or a well-known typedef that begins a type. */
bool c_type_starts(const struct lexer *lexer);
/* Reads a type name. With `consult_btf`, also finds typedefs and structs there. */
struct c_type c_type_parse(struct lexer *lexer, struct formats *formats, bool consult_btf);
