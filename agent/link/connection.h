/* One host's link: takes its messages apart, and writes replies and the backlog to it. */
#pragma once

#include <poll.h>

#include "agent/request.h"
#include "common/link.h"
#include "config.h"

#define AGENT_CODEC                                                                                \
	(CONFIG_COMPRESS_ZSTD ? CODEC_ZSTD : CONFIG_COMPRESS_LZ4 ? CODEC_LZ4 : CODEC_NONE)

enum {
	REPLY_MAX_SIZE = FRAME_HEADER_SIZE + MESSAGE_MAX_SIZE + QUERY_MAX_SIZE
};

/* One host. It may ask questions at any time; at most one connection owns the session. */
struct connection {
	struct link link;
	enum handshake handshake;
	uint64_t opened_at;
	struct request request; /* as far as it has come */
	size_t input_size, replies_size, replies_sent;
	struct cursor unread; /* the rest of the frame at the start of the input */
	size_t frame_size;
	uint8_t input[FRAME_HEADER_SIZE + REQUEST_MAX_PAYLOAD];
	uint8_t replies[2 * REPLY_MAX_SIZE];
};

/* Takes the link over, also when it fails. */
struct connection *connection_new(struct link link);
void connection_free(struct connection *connection);

enum receipt {
	RECEIVED_MESSAGE,
	RECEIVED_NOTHING,
	CONNECTION_ENDED
};

/* Holds messages back while there is no room for a reply. `data` lasts until the next call. */
enum receipt connection_receive(struct connection *connection, tw_Message *message,
				struct bytes *data);
/* Queue a frame that goes ahead of the backlog. */
void connection_reply(struct connection *connection, tw_Message *message, struct bytes data);
void connection_reply_frame(struct connection *connection, struct bytes messages);
/* Writes replies and, for the session's owner, the backlog. False if the link has ended. */
bool connection_write(struct connection *connection, bool owner);
/* Fills two entries. */
void connection_watch(const struct connection *connection, bool owner, struct pollfd *watched);
