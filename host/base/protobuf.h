#pragma once

#include "host/base/buffer.h"

#include <pb_encode.h>

/* A nanopb stream that adds to the buffer. */
pb_ostream_t protobuf_stream(struct buffer *out);
/* The message as field number `tag` of another. */
void protobuf_add_message(struct buffer *out, uint32_t tag, const pb_msgdesc_t *type,
			  const void *message);
