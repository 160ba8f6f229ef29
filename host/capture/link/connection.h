/* Queues of frames, and their reading and writing over one link. */
#pragma once

#include "common/frame.h"
#include "common/link.h"
#include "host/base/buffer.h"

/* Whole frames, first in, first out. All zero is empty. */
struct frame_queue {
	struct buffer bytes;
	size_t taken;
};

void frame_queue_add(struct frame_queue *queue, const struct frame *frame);
/* The frame is valid until the next addition. */
bool frame_queue_take(struct frame_queue *queue, struct frame *frame);

static inline size_t frame_queue_size(const struct frame_queue *queue)
{
	return queue->bytes.size - queue->taken;
}

/* Frames over a link that never blocks. */
struct connection {
	struct link link;
	struct frame_queue incoming; /* may end in part of a frame */
	struct buffer outgoing;
	bool more_to_read; /* the last burst stopped short, so poll() cannot be relied on */
};

void connection_send(struct connection *connection, tw_Message *message, struct bytes data);
/* Writes what the link takes. False when it has ended. */
bool connection_flush(struct connection *connection);
/* Reads one burst, and adds its size to *received. False when the link has ended. */
bool connection_receive(struct connection *connection, uint64_t *received);
/* The frame is valid until the next burst. */
enum frame_status connection_next(struct connection *connection, struct frame *frame);
void connection_close(struct connection *connection);
