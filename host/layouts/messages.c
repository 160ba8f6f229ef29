#include "host/layouts/messages.h"

enum {
	SMALLEST_COMPRESSED = 128
};

void buffer_add_message(struct buffer *out, tw_Message *message, struct bytes data)
{
	size_t room = MESSAGE_MAX_SIZE + data.size;
	uint8_t *end = (uint8_t *)buffer_room(out, room);

	out->size += message_write(end, room, message, data);
}

void buffer_add_frame(struct buffer *out, const struct frame *frame)
{
	uint8_t header[FRAME_HEADER_SIZE];

	frame_write_header(header, frame);
	buffer_add(out, header, sizeof(header));
	buffer_add(out, frame->payload.data, frame->payload.size);
}

void buffer_add_message_frame(struct buffer *out, enum frame_kind kind, tw_Message *message,
			      struct bytes data)
{
	AUTO(buffer_free) struct buffer payload = {0};

	buffer_add_message(&payload, message, data);
	buffer_add_frame(out, &(struct frame){.kind = kind, .payload = buffer_bytes(&payload)});
}

struct frame frame_of(enum frame_kind kind, struct bytes plain, struct buffer *scratch)
{
	struct frame frame = {.kind = kind, .payload = plain};

	if (plain.size < SMALLEST_COMPRESSED)
		return frame;
	scratch->size = 0;
	uint8_t *out = (uint8_t *)buffer_room(scratch, plain.size);

	scratch->size = frame_compress(CODEC_LZ4, plain, out, plain.size);
	if (scratch->size) {
		frame.codec = CODEC_LZ4;
		frame.payload = buffer_bytes(scratch);
	}
	return frame;
}

struct cursor frame_contents(const struct frame *frame, struct buffer *scratch)
{
	if (frame->codec == CODEC_NONE)
		return cursor_over(frame->payload, LITTLE_ENDIAN_ORDER);
	size_t size = frame_plain_size(frame);

	scratch->size = 0;
	if (size && frame_expand(frame, (uint8_t *)buffer_room(scratch, size)))
		scratch->size = size;
	struct cursor contents = cursor_over(buffer_bytes(scratch), LITTLE_ENDIAN_ORDER);

	contents.overrun = !scratch->size;
	return contents;
}
