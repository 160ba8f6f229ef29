#include "host/capture/link/connection.h"

#include "host/layouts/messages.h"

enum {
	READ_SIZE = 64 << 10,
	/* Small, so that one busy target delays neither the others nor its own acknowledgement. */
	BURST_SIZE = 128 << 10
};

static struct bytes waiting_bytes(const struct frame_queue *queue)
{
	struct cursor all = cursor_over(buffer_bytes(&queue->bytes), LITTLE_ENDIAN_ORDER);

	return (struct bytes){all.at + queue->taken, frame_queue_size(queue)};
}

static void drop_taken(struct frame_queue *queue)
{
	if (!queue->taken || queue->taken < frame_queue_size(queue))
		return;
	buffer_drop_front(&queue->bytes, queue->taken);
	queue->taken = 0;
}

void frame_queue_add(struct frame_queue *queue, const struct frame *frame)
{
	drop_taken(queue);
	buffer_add_frame(&queue->bytes, frame);
}

bool frame_queue_take(struct frame_queue *queue, struct frame *frame)
{
	if (frame_peek(waiting_bytes(queue), frame) != FRAME_OK)
		return false;
	queue->taken += frame_size(frame);
	return true;
}

void connection_send(struct connection *connection, tw_Message *message, struct bytes data)
{
	buffer_add_message_frame(&connection->outgoing, FRAME_CONTROL, message, data);
}

bool connection_flush(struct connection *connection)
{
	struct buffer *outgoing = &connection->outgoing;

	while (outgoing->size) {
		ssize_t count = link_write(&connection->link, outgoing->data, outgoing->size);

		if (count <= 0)
			return count == 0;
		buffer_drop_front(outgoing, (size_t)count);
	}
	return true;
}

bool connection_receive(struct connection *connection, uint64_t *received)
{
	struct buffer *bytes = &connection->incoming.bytes;
	ssize_t count = 1;

	drop_taken(&connection->incoming);
	for (size_t limit = bytes->size + BURST_SIZE; count > 0 && bytes->size < limit;) {
		count = link_read(&connection->link, buffer_room(bytes, READ_SIZE), READ_SIZE);
		if (count > 0) {
			bytes->size += (size_t)count;
			*received += (size_t)count;
		}
	}
	connection->more_to_read = count > 0;
	return count >= 0;
}

enum frame_status connection_next(struct connection *connection, struct frame *frame)
{
	enum frame_status status = frame_read(waiting_bytes(&connection->incoming), frame);

	if (status == FRAME_OK)
		connection->incoming.taken += frame_size(frame);
	return status;
}

void connection_close(struct connection *connection)
{
	link_close(&connection->link);
	buffer_free(&connection->incoming.bytes);
	buffer_free(&connection->outgoing);
	*connection = (struct connection){.link = LINK_CLOSED};
}
