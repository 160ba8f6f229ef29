#include "agent/link/connection.h"

#include "agent/link/backlog.h"
#include "common/util.h"

enum {
	WORTH_COMPRESSING = 4096
};

struct connection *connection_new(struct link link)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	if (!connection) {
		link_close(&link);
		return NULL;
	}
	connection->link = link;
	connection->handshake = HANDSHAKE_WANTS_READ;
	connection->opened_at = clock_now();
	return connection;
}

void connection_free(struct connection *connection)
{
	link_close(&connection->link);
	request_free(&connection->request);
	free(connection);
}

static size_t reply_room(const struct connection *connection)
{
	return sizeof(connection->replies) - connection->replies_size;
}

static enum receipt next_frame(struct connection *connection)
{
	struct frame frame;

	connection->input_size -= connection->frame_size;
	memmove(connection->input, connection->input + connection->frame_size,
		connection->input_size);
	connection->frame_size = 0;
	for (;;) {
		size_t size = connection->input_size, room = sizeof(connection->input) - size;
		enum frame_status status =
			frame_read((struct bytes){connection->input, size}, &frame);

		if (status == FRAME_OK && frame.codec == CODEC_NONE)
			break;
		if (status != FRAME_INCOMPLETE || !room)
			return CONNECTION_ENDED;
		ssize_t got = link_read(&connection->link, connection->input + size, room);

		if (got <= 0)
			return got ? CONNECTION_ENDED : RECEIVED_NOTHING;
		connection->input_size += (size_t)got;
	}
	connection->frame_size = frame_size(&frame);
	connection->unread = cursor_over(frame.payload, LITTLE_ENDIAN_ORDER);
	return RECEIVED_MESSAGE;
}

enum receipt connection_receive(struct connection *connection, tw_Message *message,
				struct bytes *data)
{
	if (reply_room(connection) < REPLY_MAX_SIZE)
		return RECEIVED_NOTHING;
	while (!cursor_left(&connection->unread)) {
		enum receipt receipt = next_frame(connection);

		if (receipt != RECEIVED_MESSAGE)
			return receipt;
	}
	return message_read(&connection->unread, message, data) ? RECEIVED_MESSAGE
								: CONNECTION_ENDED;
}

void connection_reply_frame(struct connection *connection, struct bytes messages)
{
	struct frame frame = {.kind = FRAME_CONTROL, .codec = AGENT_CODEC};
	uint8_t *header = connection->replies + connection->replies_size;
	uint8_t *payload = header + FRAME_HEADER_SIZE;
	size_t size = 0;

	if (reply_room(connection) < FRAME_HEADER_SIZE + messages.size)
		return;
	if (messages.size >= WORTH_COMPRESSING)
		size = frame_compress(frame.codec, messages, payload, messages.size);
	if (!size) {
		frame.codec = CODEC_NONE;
		size = messages.size;
		memcpy(payload, messages.data, size);
	}
	frame.payload = (struct bytes){payload, size};
	frame_write_header(header, &frame);
	connection->replies_size += frame_size(&frame);
}

void connection_reply(struct connection *connection, tw_Message *message, struct bytes data)
{
	static uint8_t plain[REPLY_MAX_SIZE - FRAME_HEADER_SIZE];

	connection_reply_frame(connection, (struct bytes){plain, message_write(plain, sizeof(plain),
									       message, data)});
}

bool connection_write(struct connection *connection, bool owner)
{
	for (;;) {
		bool reply = connection->replies_size && !(owner && backlog_within_frame());
		struct bytes bytes = {connection->replies + connection->replies_sent,
				      connection->replies_size - connection->replies_sent};

		if (!reply)
			bytes = owner ? backlog_unsent() : (struct bytes){0};
		ssize_t written =
			bytes.size ? link_write(&connection->link, bytes.data, bytes.size) : 0;

		if (written <= 0)
			return !written;
		if (reply) {
			connection->replies_sent += (size_t)written;
			if (connection->replies_sent == connection->replies_size)
				connection->replies_sent = connection->replies_size = 0;
			continue;
		}
		backlog_sent((size_t)written);
		/* Nothing is kept for a host that cannot come back for it. */
		if (!connection->link.traits.can_resume)
			backlog_acknowledge_all();
	}
}

void connection_watch(const struct connection *connection, bool owner, struct pollfd *watched)
{
	bool reading = reply_room(connection) >= REPLY_MAX_SIZE;
	bool writing = connection->handshake == HANDSHAKE_WANTS_WRITE || connection->replies_size ||
		       (owner && backlog_within_frame());

	watched[0] = (struct pollfd){reading ? connection->link.read_fd : -1, POLLIN, 0};
	watched[1] = (struct pollfd){writing ? connection->link.write_fd : -1, POLLOUT, 0};
}
