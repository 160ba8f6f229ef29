/* Adds protobuf messages and varints to a buffer. */
#pragma once

#include "host/base/buffer.h"

#include <pb_encode.h>

/* A nanopb stream that adds to the buffer. */
pb_ostream_t protobuf_stream(struct buffer *out);
/* The message as field number `tag` of another. */
void protobuf_add_message(struct buffer *out, uint32_t tag, const pb_msgdesc_t *type,
			  const void *message);

static inline void varint_add(struct buffer *out, uint64_t value)
{
	uint8_t *start = (uint8_t *)buffer_room(out, 10), *at = start;

	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)value | 0x80;
	*at++ = (uint8_t)value;
	out->size += (size_t)(at - start);
}
