#pragma once

/* Reads binary input within its bounds, in either byte order. */

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bytes {
	const uint8_t *data;
	size_t size;
};

#define NO_BYTES ((struct bytes){0})

/* Unaligned access in a given byte order, for bytes whose bounds are already checked. */
#define DEFINE_ACCESS(bits)                                                                        \
	static inline uint##bits##_t load_u##bits(const void *from, bool big_endian)               \
	{                                                                                          \
		uint##bits##_t value;                                                              \
		memcpy(&value, from, sizeof(value));                                               \
		return big_endian ? be##bits##toh(value) : le##bits##toh(value);                   \
	}                                                                                          \
	static inline void store_u##bits(void *to, uint##bits##_t value, bool big_endian)          \
	{                                                                                          \
		value = big_endian ? htobe##bits(value) : htole##bits(value);                      \
		memcpy(to, &value, sizeof(value));                                                 \
	}
DEFINE_ACCESS(16)
DEFINE_ACCESS(32)
DEFINE_ACCESS(64)

#define LITTLE_ENDIAN_ORDER false
#define NATIVE_ORDER (__BYTE_ORDER == __BIG_ENDIAN)

/* size is 1, 2, 4 or 8. */
static inline uint64_t load_uint(const void *from, size_t size, bool big_endian)
{
	switch (size) {
	case 8:
		return load_u64(from, big_endian);
	case 4:
		return load_u32(from, big_endian);
	case 2:
		return load_u16(from, big_endian);
	default:
		return *(const uint8_t *)from;
	}
}

/* A read past the end gives zero or nothing and sets `overrun`, so a parser checks only once. */
struct cursor {
	const uint8_t *at, *end;
	bool big_endian;
	bool overrun;
};

static inline struct cursor cursor_over(struct bytes bytes, bool big_endian)
{
	const uint8_t *start = bytes.data ? bytes.data : (const uint8_t *)"";

	return (struct cursor){.at = start, .end = start + bytes.size, .big_endian = big_endian};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline struct bytes cursor_bytes(struct cursor *cursor, uint64_t size)
{
	if (size > cursor_left(cursor)) {
		cursor->at = cursor->end;
		cursor->overrun = true;
		return (struct bytes){0};
	}
	cursor->at += size;
	return (struct bytes){cursor->at - size, (size_t)size};
}

/* As cursor_bytes, for a count from the input, which may overflow when multiplied. */
static inline struct bytes cursor_array(struct cursor *cursor, uint64_t count, uint64_t each)
{
	uint64_t size;

	return cursor_bytes(cursor, __builtin_mul_overflow(count, each, &size) ? UINT64_MAX : size);
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
	cursor_bytes(cursor, size);
}

static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
	struct bytes bytes = cursor_bytes(cursor, size);

	return bytes.size ? load_uint(bytes.data, size, cursor->big_endian) : 0;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	struct bytes bytes = cursor_bytes(cursor, 1);

	return bytes.size ? *bytes.data : 0;
}

/* Not through cursor_uint, whose switch stays in an agent that is built for size. */
#define DEFINE_READ(bits)                                                                          \
	static inline uint##bits##_t cursor_u##bits(struct cursor *cursor)                         \
	{                                                                                          \
		struct bytes bytes = cursor_bytes(cursor, (bits) / 8);                             \
		return bytes.size ? load_u##bits(bytes.data, cursor->big_endian) : 0;              \
	}

DEFINE_READ(16)
DEFINE_READ(32)
DEFINE_READ(64)

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	cursor->overrun = true;
	return 0;
}

/* A string that ends in NUL; "" if the NUL is missing. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = strnlen((const char *)cursor->at, cursor_left(cursor));
	struct bytes bytes = cursor_bytes(cursor, length + 1);

	return bytes.size ? (const char *)bytes.data : "";
}
