#include "host/base/buffer.h"

#include <stdio.h>

void buffer_grow(struct buffer *buffer, size_t more)
{
	buffer->capacity = MAX(buffer->size + more + 64, buffer->capacity * 2);
	buffer->data = reallocate(buffer->data, buffer->capacity, 1);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
	for (size_t room = 256;;) {
		va_list copy;

		va_copy(copy, arguments);
		int length = vsnprintf(buffer_room(buffer, room), room, format, copy);

		va_end(copy);
		if (length < 0)
			return;
		if ((size_t)length < room) {
			buffer->size += (size_t)length;
			return;
		}
		room = (size_t)length + 1;
	}
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(buffer, format, arguments);
	va_end(arguments);
}

void buffer_add_uint(struct buffer *buffer, uint64_t value, size_t size, bool big_endian)
{
	uint8_t bytes[sizeof(value)];

	store_u64(bytes, value, big_endian);
	buffer_add(buffer, big_endian ? bytes + sizeof(bytes) - size : bytes, size);
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
	buffer->size -= size;
	if (buffer->size)
		memmove(buffer->data, buffer->data + size, buffer->size);
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){0};
}
