#pragma once

#include "host/layouts/messages.h"

/* Copies the input, giving each frame in it a true checksum so that mutations get past that. */
static inline void seal_frames(struct buffer *out, struct bytes input)
{
	struct frame frame;

	while (frame_peek(input, &frame) == FRAME_OK) {
		buffer_add_frame(out, &frame);
		input = (struct bytes){input.data + frame_size(&frame),
				       input.size - frame_size(&frame)};
	}
	buffer_add(out, input.data, input.size);
}
