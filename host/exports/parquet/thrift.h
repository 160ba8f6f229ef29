/*
 * Adds structures in Thrift's compact protocol, in which a Parquet file describes itself. Fields
 * carry their whole numbers, not the step from the last, so that the writer needs no state.
 */
#pragma once

#include "host/base/protobuf.h"

enum thrift_type {
	THRIFT_I32 = 5,
	THRIFT_I64 = 6,
	THRIFT_TEXT = 8,
	THRIFT_LIST = 9,
	THRIFT_STRUCT = 12
};

/* The value follows. That of a structure is its fields, and thrift_end. */
static inline void thrift_field(struct buffer *out, unsigned field, enum thrift_type type)
{
	buffer_add_char(out, (char)type);
	varint_add(out, (uint64_t)field << 1);
}

static inline void thrift_end(struct buffer *out)
{
	buffer_add_char(out, 0);
}

/* Not a negative one. */
static inline void thrift_number_value(struct buffer *out, uint64_t value)
{
	varint_add(out, value << 1);
}

static inline void thrift_text_value(struct buffer *out, const char *text)
{
	varint_add(out, strlen(text));
	buffer_add_text(out, text);
}

static inline void thrift_i32(struct buffer *out, unsigned field, size_t value)
{
	thrift_field(out, field, THRIFT_I32);
	thrift_number_value(out, value);
}

static inline void thrift_i64(struct buffer *out, unsigned field, uint64_t value)
{
	thrift_field(out, field, THRIFT_I64);
	thrift_number_value(out, value);
}

static inline void thrift_text(struct buffer *out, unsigned field, const char *text)
{
	thrift_field(out, field, THRIFT_TEXT);
	thrift_text_value(out, text);
}

/* The items' values follow. */
static inline void thrift_list(struct buffer *out, unsigned field, enum thrift_type items,
			       size_t count)
{
	const size_t count_follows = 15;

	thrift_field(out, field, THRIFT_LIST);
	buffer_add_char(out, (char)(MIN(count, count_follows) << 4 | items));
	if (count >= count_follows)
		varint_add(out, count);
}
