/* A growing run of text or bytes. */
#pragma once

#include "host/base/memory.h"

#include <stdarg.h>

/* All zero is empty. */
struct buffer {
	char *data;
	size_t size, capacity;
};

void buffer_grow(struct buffer *buffer, size_t more);

/* Room for `more` bytes at the end. The caller adds what it used to `size`. */
static inline char *buffer_room(struct buffer *buffer, size_t more)
{
	if (__builtin_expect(more >= buffer->capacity - buffer->size, 0))
		buffer_grow(buffer, more);
	return buffer->data + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
	if (size)
		memcpy(buffer_room(buffer, size), data, size);
	buffer->size += size;
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

#define ADD_LITERAL(buffer, text) buffer_add(buffer, "" text, sizeof(text) - 1)

static inline void buffer_add_char(struct buffer *buffer, char c)
{
	*buffer_room(buffer, 1) = c;
	buffer->size++;
}

static inline void buffer_fill(struct buffer *buffer, char c, size_t count)
{
	memset(buffer_room(buffer, count), c, count);
	buffer->size += count;
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
	return (struct bytes){(const uint8_t *)buffer->data, buffer->size};
}

/* The contents with a NUL after them. */
static inline char *buffer_text(struct buffer *buffer)
{
	*buffer_room(buffer, 1) = '\0';
	return buffer->data;
}

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
	__attribute__((format(printf, 2, 0)));
/* A binary number of 1, 2, 4 or 8 bytes. */
void buffer_add_uint(struct buffer *buffer, uint64_t value, size_t size, bool big_endian);
void buffer_drop_front(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);
