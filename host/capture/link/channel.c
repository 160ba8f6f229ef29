#include "host/capture/link/channel.h"

#include "common/util.h"

enum {
	FIRST_DIAL_MS = 15000
};

#define NOTICEABLE_SILENCE (3 * SECOND)
#define FIRST_RETRY_PAUSE (20 * MILLISECOND)
#define LONGEST_RETRY_PAUSE SECOND

static void await_greeting(struct channel *channel)
{
	channel->state = CHANNEL_GREETING;
	channel->traits = channel->connection.link.traits;
}

bool channel_connect(struct channel *channel, struct error *error)
{
	struct transport *transport = &channel->transport;

	if (transport->kind->dial) {
		channel->state = CHANNEL_DIALING;
		channel->dial = transport->kind->dial(
			transport, channel->greetings ? REDIAL_MS : FIRST_DIAL_MS, error);
		return channel->dial;
	}
	if (!transport->kind->open(transport, &channel->connection.link, error))
		return false;
	await_greeting(channel);
	return true;
}

bool channel_finish_dial(struct channel *channel, struct error *error)
{
	if (!dial_finish(TAKE(channel->dial), &channel->connection.link, error))
		return false;
	await_greeting(channel);
	channel->expecting_since = clock_now();
	/* The greeting may have come with the end of the handshake. */
	channel->connection.more_to_read = true;
	return true;
}

void channel_greeted(struct channel *channel)
{
	channel->state = CHANNEL_UP;
	channel->down_since = channel->failed_attempts = 0;
	channel->greetings++;
}

bool channel_watch(const struct channel *channel, struct pollfd fds[CHANNEL_POLL_FDS])
{
	const struct connection *connection = &channel->connection;

	fds[0] = (struct pollfd){.fd = channel->dial ? dial_fd(channel->dial)
						     : connection->link.read_fd,
				 .events = POLLIN};
	fds[1] = (struct pollfd){.fd = connection->outgoing.size ? connection->link.write_fd : -1,
				 .events = POLLOUT};
	return connection->more_to_read;
}

bool channel_receive(struct channel *channel)
{
	uint64_t received = 0;
	bool open = connection_receive(&channel->connection, &received);

	if (received) {
		channel->last_heard = clock_now();
		channel->expecting_since = 0;
	}
	return open;
}

void channel_send(struct channel *channel, tw_Message *message, struct bytes data)
{
	if (channel->state != CHANNEL_UP)
		return;
	connection_send(&channel->connection, message, data);
	/* A link that has ended is noticed when it is read. */
	connection_flush(&channel->connection);
}

bool channel_is_silent(const struct channel *channel)
{
	return channel->state != CHANNEL_UP ||
	       (channel->expecting_since &&
		clock_now() - channel->expecting_since > NOTICEABLE_SILENCE);
}

void channel_close(struct channel *channel)
{
	if (channel->dial)
		dial_cancel(TAKE(channel->dial));
	connection_close(&channel->connection);
	channel->state = CHANNEL_GONE;
	channel->expecting_since = 0;
}

void channel_retry_later(struct channel *channel, uint64_t now)
{
	channel->state = CHANNEL_WAITING;
	channel->next_attempt = now + MIN(FIRST_RETRY_PAUSE << MIN(channel->failed_attempts, 8),
					  LONGEST_RETRY_PAUSE);
}

void channel_free(struct channel *channel)
{
	channel_close(channel);
	transport_free(&channel->transport);
}
