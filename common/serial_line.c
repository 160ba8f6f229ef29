#include "common/serial_line.h"

#include <poll.h>
#include <sys/socket.h>

#include "common/util.h"

enum {
	WAIT_MS = 50,
	MAX_TRIALS = 4,
	BYTE_VALUES = 256,
};

/* A loss shows in the answer to any later packet, so one is sent if there is nothing else. */
#define ASK_AFTER (200 * MILLISECOND)
#define SIGN_OF_LIFE_AFTER SECOND

void serial_line_begin(struct serial_line *line, int stream, uint16_t id)
{
	close_at(&line->stream);
	line->stream = stream;
	memset(&line->session, 0, sizeof(line->session));
	line->session.id = id;
	line->session.heard_at = clock_now();
}

static uint8_t in_flight(const struct serial_session *session)
{
	return (uint8_t)(session->next - session->oldest);
}

static void take_receipt(struct serial_session *session, const struct serial_packet *packet)
{
	if ((uint8_t)(packet->expected - session->oldest) > in_flight(session))
		return;
	session->oldest = packet->expected;
	session->answered_turn = packet->heard_turn;
	for (unsigned i = 0; i < in_flight(session); i++)
		session->sent[(session->oldest + i) % SERIAL_WINDOW].is_held =
			packet->held >> i & 1;
}

static void take_packet(struct serial_line *line, const struct serial_packet *packet)
{
	struct serial_session *session = &line->session;
	struct serial_slot *slot = &session->received[packet->sequence % SERIAL_WINDOW];
	bool is_ours = line->stream >= 0 && packet->session == session->id;
	int stream;

	if (!!(packet->flags & SERIAL_FROM_HOST) == line->is_host)
		return;
	if (!is_ours && line->on_host && packet->flags & SERIAL_OPENS &&
	    (stream = line->on_host()) >= 0)
		serial_line_begin(line, stream, packet->session);
	else if (!is_ours)
		return;
	session->is_open = true;
	session->heard_at = clock_now();
	session->heard_turn = packet->turn;
	session->owes_reply |= !!(packet->flags & (SERIAL_DATA | SERIAL_ASKS));
	session->is_clean_in |= !!(packet->flags & SERIAL_TRIAL);
	session->is_clean_out |= !!(packet->flags & SERIAL_IS_CLEAN);
	take_receipt(session, packet);
	if (packet->flags & SERIAL_DATA && !slot->is_held &&
	    (uint8_t)(packet->sequence - session->expected) < SERIAL_WINDOW) {
		slot->is_held = true;
		slot->size = (uint16_t)packet->payload.size;
		memcpy(slot->data, packet->payload.data, slot->size);
	}
}

static bool would_block(ssize_t result)
{
	return result < 0 && (errno == EAGAIN || errno == EINTR);
}

static bool read_port(struct serial_line *line)
{
	uint8_t bytes[4096];
	ssize_t count = read(line->port, bytes, sizeof(bytes));

	if (count <= 0)
		return would_block(count);
	for (ssize_t i = 0; i < count; i++) {
		enum serial_find found = serial_scan(&line->scanner, bytes[i]);

		if (found == SERIAL_FOUND_PACKET)
			take_packet(line, &line->scanner.packet);
		else if (found == SERIAL_FOUND_TEXT && line->on_text)
			line->on_text(line, line->scanner.text);
	}
	return true;
}

static struct serial_slot *next_to_deliver(struct serial_session *session)
{
	struct serial_slot *slot = &session->received[session->expected % SERIAL_WINDOW];

	return slot->is_held ? slot : NULL;
}

static void deliver(struct serial_line *line)
{
	struct serial_session *session = &line->session;

	for (struct serial_slot *slot; (slot = next_to_deliver(session));) {
		size_t left = slot->size - session->delivered;
		ssize_t count = send(line->stream, slot->data + session->delivered, left,
				     MSG_NOSIGNAL | MSG_DONTWAIT);

		if (would_block(count))
			return;
		/* What comes for a reader that has gone is dropped, so that the peer can finish. */
		if (count > 0 && (size_t)count < left) {
			session->delivered += (uint16_t)count;
			continue;
		}
		if (!slot->size) {
			session->got_end = true;
			shutdown(line->stream, SHUT_WR);
		}
		slot->is_held = false;
		session->delivered = 0;
		session->expected++;
		session->owes_reply = true;
	}
}

static void send_packet(struct serial_line *line, struct serial_packet packet, bool dense)
{
	struct serial_session *session = &line->session;

	packet.flags |= (line->is_host ? SERIAL_FROM_HOST : 0) |
			(session->is_open ? 0 : SERIAL_OPENS) |
			(session->is_clean_in ? SERIAL_IS_CLEAN : 0);
	packet.session = session->id;
	packet.turn = ++session->turn;
	packet.heard_turn = session->heard_turn;
	packet.expected = session->expected;
	for (unsigned i = 0; i < SERIAL_WINDOW; i++)
		packet.held |=
			(uint32_t)session->received[(session->expected + i) % SERIAL_WINDOW].is_held
			<< i;
	line->output_size = serial_packet_write(&packet, dense, line->output);
	session->owes_reply = false;
	session->sent_at = clock_now();
}

static void send_data(struct serial_line *line, uint8_t sequence)
{
	struct serial_slot *slot = &line->session.sent[sequence % SERIAL_WINDOW];

	send_packet(line,
		    (struct serial_packet){.flags = SERIAL_DATA,
					   .sequence = sequence,
					   .payload = {slot->data, slot->size}},
		    line->session.is_clean_out);
	slot->turn = line->session.turn;
}

/* A port keeps the order, so a packet is lost if the peer has heard a later one and lacks it. */
static bool resend(struct serial_line *line)
{
	const struct serial_session *session = &line->session;

	for (uint8_t sequence = session->oldest; sequence != session->next; sequence++) {
		const struct serial_slot *slot = &session->sent[sequence % SERIAL_WINDOW];

		if (!slot->is_held && (int16_t)(session->answered_turn - slot->turn) >= 0) {
			send_data(line, sequence);
			return true;
		}
	}
	return false;
}

static bool can_send_more(const struct serial_session *session)
{
	return session->is_open && !session->sent_end && in_flight(session) < SERIAL_WINDOW;
}

static bool send_more(struct serial_line *line)
{
	struct serial_session *session = &line->session;
	struct serial_slot *slot = &session->sent[session->next % SERIAL_WINDOW];

	if (!can_send_more(session))
		return false;
	ssize_t count = recv(line->stream, slot->data, sizeof(slot->data), MSG_DONTWAIT);

	if (would_block(count))
		return false;
	slot->size = (uint16_t)MAX(count, 0);
	slot->is_held = false;
	session->sent_end = !slot->size;
	send_data(line, session->next++);
	return true;
}

/* Only the agent sends enough to gain by it, and a host's bytes may end up in a shell. */
static bool send_trial(struct serial_line *line)
{
	struct serial_session *session = &line->session;
	uint8_t values[BYTE_VALUES];

	if (line->is_host || session->is_clean_out || session->trials == MAX_TRIALS ||
	    session->next < 2 * session->trials)
		return false;
	session->trials++;
	for (unsigned i = 0; i < BYTE_VALUES; i++)
		values[i] = (uint8_t)i;
	send_packet(line,
		    (struct serial_packet){.flags = SERIAL_TRIAL | SERIAL_ASKS,
					   .payload = {values, sizeof(values)}},
		    true);
	return true;
}

static void choose_output(struct serial_line *line)
{
	const struct serial_session *session = &line->session;
	uint64_t quiet = clock_now() - session->sent_at;
	bool awaits = in_flight(session) || !session->is_open;

	if (line->stream < 0 || resend(line) || send_trial(line) || send_more(line))
		return;
	if (awaits ? quiet > ASK_AFTER : line->is_host && quiet > SIGN_OF_LIFE_AFTER)
		send_packet(line, (struct serial_packet){.flags = SERIAL_ASKS}, false);
	else if (session->owes_reply)
		send_packet(line, (struct serial_packet){0}, false);
}

static bool write_port(struct serial_line *line)
{
	for (;;) {
		if (!line->output_size)
			choose_output(line);
		if (!line->output_size)
			return true;
		ssize_t count = write(line->port, line->output + line->output_written,
				      line->output_size - line->output_written);

		if (count < 0)
			return would_block(count);
		line->output_written += (size_t)count;
		if (line->output_written == line->output_size)
			line->output_written = line->output_size = 0;
	}
}

bool serial_line_serve(struct serial_line *line)
{
	short awaited = (short)((can_send_more(&line->session) && !line->output_size ? POLLIN : 0) |
				(next_to_deliver(&line->session) ? POLLOUT : 0));
	struct pollfd watched[] = {{line->port, POLLIN | (line->output_size ? POLLOUT : 0), 0},
				   {awaited ? line->stream : -1, awaited, 0}};

	poll(watched, ARRAY_SIZE(watched), WAIT_MS);
	if (watched[0].revents & ~POLLOUT && !read_port(line))
		return false;
	deliver(line);
	return write_port(line);
}

bool serial_line_is_done(const struct serial_line *line)
{
	const struct serial_session *session = &line->session;

	return session->got_end && session->sent_end && !in_flight(session) &&
	       !session->owes_reply && !line->output_size;
}

void serial_line_say(struct serial_line *line, const char *text)
{
	if (!line->output_size)
		line->output_size =
			strlen(strcpy((char *)line->output, text)); // NOLINT: it is short
}
