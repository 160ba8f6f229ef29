#include "host/capture/session_link.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <xxhash.h>

#include "host/base/text.h"
#include "host/capture/capture.h"

enum {
	FIRST_DIAL_MS = 15000,
	REDIAL_MS = 5000,
	/* Once there is nothing more to record, or the user wants to stop. */
	LAST_ATTEMPTS = 3,
};

#define PROBE_AFTER SECOND
#define NOTICEABLE_SILENCE (3 * SECOND)
/* A socket is then dialled again, which costs nothing if it was only slow. */
#define SOCKET_PATIENCE (10 * SECOND)
#define STOPPING_PATIENCE (30 * SECOND)
/* An agent does not answer while it turns thousands of events or functions on or off. */
#define BUSY_PATIENCE (120 * SECOND)
#define FIRST_RETRY_PAUSE (20 * MILLISECOND)
#define LONGEST_RETRY_PAUSE SECOND

static bool over_socket(const struct session *session)
{
	return session->transport.kind == TRANSPORT_SOCKET;
}

void session_link_close(struct session *session)
{
	if (session->dial)
		dial_cancel(TAKE(session->dial));
	connection_close(&session->connection);
	session->link_state = LINK_GONE;
	session->unanswered = 0;
	session->expecting_since = session->clock.ping_time = 0;
}

void session_link_abandon(struct session *session, const struct error *cause)
{
	session_link_close(session);
	session_fail(session, cause);
}

static void dial(struct session *session)
{
	struct error cause;

	session->dial = dial_start(&session->transport.endpoint,
				   session->connections ? REDIAL_MS : FIRST_DIAL_MS, &cause);
	session->link_state = LINK_DIALING;
	if (!session->dial)
		session_link_abandon(session, &cause);
}

void session_link_open(struct session *session)
{
	struct error cause;

	if (over_socket(session)) {
		dial(session);
		return;
	}
	int command_stdout = -1;

	if (capture_command_of(session->capture, session))
		command_stdout =
			session->capture->options->stdout_is_data ? STDERR_FILENO : STDOUT_FILENO;
	if (transport_spawn(&session->transport, command_stdout, &session->connection.link, &cause))
		session->link_state = LINK_GREETING;
	else
		session_link_abandon(session, &cause);
}

static bool may_reconnect(const struct session *session)
{
	if (!over_socket(session) || !request_reconnect_seconds(session->options) ||
	    session->state < SESSION_RECORDING || session->error.text[0])
		return false;
	return (session->state == SESSION_RECORDING && !session->capture->interrupted) ||
	       session->failed_attempts < LAST_ATTEMPTS;
}

static void give_up(struct session *session, struct error *cause)
{
	session_link_close(session);
	if (session->state == SESSION_NEW && over_socket(session))
		transport_advise(&session->transport, cause);
	else if (session->state == SESSION_NEW)
		fail(cause, "no agent answered, and its command ended with status %d",
		     child_reap(&session->transport.child));
	else if (session->restoring)
		fail(cause, "%s while the agent was tidying up; the recording is whole",
		     cause->text);
	else if (session->state == SESSION_RECORDING)
		fail(cause, "%s; the recording holds what arrived before that", cause->text);
	session_fail(session, cause);
}

static void lose_link(struct session *session, struct error *cause)
{
	uint64_t now = clock_now();

	session->failed_attempts += session->link_state != LINK_UP;
	if (!may_reconnect(session)) {
		if (session->down_since)
			fail(cause, "the link was lost and did not come back");
		give_up(session, cause);
		return;
	}
	if (!session->down_since) {
		session->down_since = now;
		if (session->state == SESSION_RECORDING)
			warn_user("%s: %s; reconnecting", session->name, cause->text);
	}
	session_link_close(session);
	session->link_state = LINK_WAITING;
	session->next_attempt = now + MIN(FIRST_RETRY_PAUSE << MIN(session->failed_attempts, 8),
					  LONGEST_RETRY_PAUSE);
}

static bool has_boot_id_of_host(const tw_Target *target)
{
	char own[sizeof(target->boot_id.bytes)];
	AUTO_CLOSE int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

	return target->boot_id.size == sizeof(own) && read(fd, own, sizeof(own)) == sizeof(own) &&
	       memcmp(own, target->boot_id.bytes, sizeof(own)) == 0;
}

static void meet(struct session *session, const tw_Target *target)
{
	const char *address = session->options->address;

	session->target = *target;
	session->target.origin = XXH3_64bits(address, strlen(address));
	session->is_this_machine = has_boot_id_of_host(target);
	session->state = SESSION_READY;
}

static void resume(struct session *session)
{
	if (session->state != SESSION_RECORDING)
		return;
	session_send(
		session,
		MESSAGE(resume, .session = session->started.session, .sequence = session->sequence),
		NO_BYTES);
	session->acknowledged = 0;
	if (session->stopping)
		session_send(session, MESSAGE(stop, .signal = session->killing ? SIGKILL : 0),
			     NO_BYTES);
	command_streams_rewind(&session->streams);
	if (session->hello.session == session->started.session)
		warn_user("%s: reconnected", session->name);
}

static bool take_greeting(struct session *session, const struct frame *frame, struct error *cause)
{
	struct cursor payload = frame_contents(frame, &session->scratch);
	tw_Message hello, target;
	struct bytes data;

	if (frame->kind != FRAME_CONTROL || !message_read(&payload, &hello, &data) ||
	    hello.which_body != tw_Message_hello_tag)
		return fail(cause, "what answered is not tracewire-agent");
	if (hello.hello.protocol != PROTOCOL_VERSION)
		return fail(
			cause,
			"its agent (%s) speaks protocol %u and this host speaks %d; install matching releases",
			hello.hello.version, hello.hello.protocol, PROTOCOL_VERSION);
	if (!message_read(&payload, &target, &data) || target.which_body != tw_Message_target_tag)
		return fail(cause, "its agent did not describe the target");
	session->hello = hello.hello;
	session->link_state = LINK_UP;
	session->down_since = session->failed_attempts = 0;
	if (session->connections++)
		resume(session);
	else
		meet(session, &target.target);
	return true;
}

static bool take_frames(struct session *session, struct error *cause)
{
	enum frame_status status;
	struct frame frame;

	while ((status = connection_next(&session->connection, &frame)) == FRAME_OK) {
		if (session->link_state == LINK_GREETING) {
			if (!take_greeting(session, &frame, cause))
				return false;
		} else if (!session_take_frame(session, &frame)) {
			return fail(cause, "the agent broke the protocol after frame %u",
				    session->sequence);
		}
	}
	if (status == FRAME_INCOMPLETE)
		return true;
	return fail(
		cause, "%s",
		session->link_state == LINK_GREETING
			? "what answered is not `tracewire-agent --stdio`, or something else prints on its stdout"
			: "the link damaged the data; it must pass all bytes unchanged, with no terminal in between");
}

static void receive(struct session *session)
{
	uint64_t before = session->received;
	bool open = connection_receive(&session->connection, &session->received);
	struct error cause;

	if (session->received != before) {
		session->last_heard = clock_now();
		session->expecting_since = 0;
	}
	if (!take_frames(session, &cause)) {
		session_link_abandon(session, &cause);
	} else if (!open) {
		fail(&cause, "the link was lost");
		lose_link(session, &cause);
	}
}

static void finish_dial(struct session *session)
{
	struct error cause;

	if (!dial_finish(TAKE(session->dial), &session->connection.link, &cause)) {
		lose_link(session, &cause);
		return;
	}
	session->link_state = LINK_GREETING;
	session->expecting_since = clock_now();
	/* The greeting may have come with the end of the handshake. */
	session->connection.more_to_read = true;
}

static uint64_t patience(const struct session *session)
{
	if (session->state != SESSION_RECORDING || session->restoring)
		return BUSY_PATIENCE;
	/* A link that cannot be made again is waited for as long as the recording is wanted. */
	if (!session->stopping &&
	    (!over_socket(session) || !request_reconnect_seconds(session->options)))
		return UINT64_MAX;
	if (tracer_is_wanted(&session->options->tracer))
		return BUSY_PATIENCE;
	return session->stopping ? STOPPING_PATIENCE : SOCKET_PATIENCE;
}

static void watch_silence(struct session *session, uint64_t now)
{
	struct error cause;

	if (session->expecting_since && now - session->expecting_since > patience(session)) {
		fail(&cause, "the target stopped answering");
		lose_link(session, &cause);
	} else if (session->link_state == LINK_UP && !session->expecting_since &&
		   now - session->last_heard > PROBE_AFTER) {
		session->expecting_since = now;
		session_send(session, MESSAGE(ping, 0), NO_BYTES);
	}
}

static void watch_outage(struct session *session)
{
	uint64_t now = clock_now();
	uint64_t allowed = request_reconnect_seconds(session->options) * SECOND;
	struct error cause;

	if (session->state == SESSION_ENDED || session->capture->interrupted)
		allowed = MIN(allowed, REDIAL_MS * MILLISECOND);
	if (session->down_since && now - session->down_since > allowed) {
		fail(&cause, "the link was lost and did not come back");
		give_up(session, &cause);
	} else if (session->link_state == LINK_WAITING && now >= session->next_attempt) {
		dial(session);
	}
}

bool session_link_prepare(const struct session *session, struct pollfd fds[SESSION_POLL_FDS])
{
	const struct connection *connection = &session->connection;

	fds[0] = (struct pollfd){.fd = session->dial ? dial_fd(session->dial)
						     : connection->link.read_fd,
				 .events = POLLIN};
	fds[1] = (struct pollfd){.fd = connection->outgoing.size ? connection->link.write_fd : -1,
				 .events = POLLOUT};
	fds[2] = (struct pollfd){.fd = session->state == SESSION_RECORDING
					       ? command_streams_input_fd(&session->streams)
					       : -1,
				 .events = POLLIN};
	return connection->more_to_read;
}

static void relay_streams(struct session *session, bool has_input)
{
	tw_Message *message = MESSAGE(input, 0);
	struct bytes data;

	if (has_input)
		command_streams_read(&session->streams);
	if (session->state == SESSION_RECORDING &&
	    session_has_feature(session, tw_Feature_FEATURE_INPUT) &&
	    command_streams_next(&session->streams, &message->input, &data))
		session_send(session, message, data);
}

void session_link_serve(struct session *session, const struct pollfd fds[SESSION_POLL_FDS])
{
	if (session->dial && fds[0].revents)
		finish_dial(session);
	else if (fds[0].revents || session->connection.more_to_read)
		receive(session);
	relay_streams(session, fds[2].revents);
	if (fds[1].revents && !connection_flush(&session->connection))
		session->connection.outgoing.size = 0;
	uint64_t now = clock_now();

	if (session->link_state == LINK_UP || session->link_state == LINK_GREETING)
		watch_silence(session, now);
	if (session->link_state == LINK_UP)
		clock_tick(session, now);
	else if (session->link_state != LINK_GONE)
		watch_outage(session);
}

void session_link_acknowledge(struct session *session)
{
	if (session->link_state != LINK_UP || session->acknowledged == session->sequence ||
	    session->state < SESSION_STARTING ||
	    (!over_socket(session) && session->state != SESSION_ENDED))
		return;
	session->acknowledged = session->sequence;
	session_send(session, MESSAGE(acknowledge, .sequence = session->sequence), NO_BYTES);
}

bool session_link_is_silent(const struct session *session)
{
	return session->link_state != LINK_UP ||
	       (session->expecting_since &&
		clock_now() - session->expecting_since > NOTICEABLE_SILENCE);
}
