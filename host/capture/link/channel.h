/* The frames to and from one agent, over one link after another. */
#pragma once

#include <poll.h>

#include "host/capture/link/connection.h"
#include "host/capture/link/transport.h"

enum {
	CHANNEL_POLL_FDS = 2,
	REDIAL_MS = 5000,
};

enum channel_state {
	CHANNEL_WAITING, /* for the next attempt */
	CHANNEL_DIALING,
	CHANNEL_GREETING, /* there is a link, and the agent's Hello is awaited */
	CHANNEL_UP,
	CHANNEL_GONE,
};

/* Its times are on the host's clock. */
struct channel {
	enum channel_state state;
	struct transport transport;
	struct connection connection;
	struct dial *dial;
	struct link_traits traits; /* of the latest link, also after it is lost */
	bool is_timed, has_told_rate;
	unsigned slow_rate; /* see link_rate.h */
	unsigned greetings, failed_attempts;
	uint64_t down_since; /* 0 unless a lost link is being made again */
	uint64_t next_attempt, last_heard;
	uint64_t expecting_since; /* 0 unless the agent owes a reply */
};

#define CHANNEL_NEW ((struct channel){.connection.link = LINK_CLOSED})

/* Makes a link, or starts to dial one. */
bool channel_connect(struct channel *channel, struct error *error);
/* Call when the first descriptor is ready while it dials. */
bool channel_finish_dial(struct channel *channel, struct error *error);
void channel_greeted(struct channel *channel);
/* Fills in what to wait for: input, then room for output. True if input waits already. */
bool channel_watch(const struct channel *channel, struct pollfd fds[CHANNEL_POLL_FDS]);
/* Reads a burst for connection_next. False when the link has ended. */
bool channel_receive(struct channel *channel);
/* The message is dropped unless the channel is up. */
void channel_send(struct channel *channel, tw_Message *message, struct bytes data);
/* Down, or quiet for longer than an agent ever is while it records. */
bool channel_is_silent(const struct channel *channel);
void channel_close(struct channel *channel);
/* After closing. The pause grows with each attempt that fails. */
void channel_retry_later(struct channel *channel, uint64_t now);
void channel_free(struct channel *channel);
