#include "host/base/protobuf.h"

static bool add_to_buffer(pb_ostream_t *stream, const pb_byte_t *bytes, size_t count)
{
	buffer_add(stream->state, bytes, count);
	return true;
}

pb_ostream_t protobuf_stream(struct buffer *out)
{
	return (pb_ostream_t){.callback = add_to_buffer, .state = out, .max_size = SIZE_MAX};
}

void protobuf_add_message(struct buffer *out, uint32_t tag, const pb_msgdesc_t *type,
			  const void *message)
{
	pb_ostream_t stream = protobuf_stream(out);

	pb_encode_tag(&stream, PB_WT_STRING, tag);
	pb_encode_submessage(&stream, type, message);
}
