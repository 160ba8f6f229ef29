/* Messages and frames in growing buffers. */
#pragma once

#include "common/frame.h"
#include "host/base/buffer.h"

void buffer_add_message(struct buffer *out, tw_Message *message, struct bytes data);
void buffer_add_frame(struct buffer *out, const struct frame *frame);
/* An unnumbered, uncompressed frame that holds one message. */
void buffer_add_message_frame(struct buffer *out, enum frame_kind kind, tw_Message *message,
			      struct bytes data);
/* A frame of `plain`, compressed into `scratch` where that makes it smaller. */
struct frame frame_of(enum frame_kind kind, struct bytes plain, struct buffer *scratch);
/* The plain payload, in `scratch` if it was compressed. `overrun` is set if it is damaged. */
struct cursor frame_contents(const struct frame *frame, struct buffer *scratch);
