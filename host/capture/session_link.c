#include "host/capture/session_link.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <xxhash.h>

#include "host/base/text.h"
#include "host/capture/clocks/clocks.h"
#include "host/capture/session_frames.h"

enum {
	/* Once there is nothing more to record, or the user wants to stop. */
	LAST_ATTEMPTS = 3,
};

#define PROBE_AFTER SECOND
/* A link that can resume is then made again, which costs nothing if it was only slow. */
#define RESUMABLE_PATIENCE (10 * SECOND)
#define STOPPING_PATIENCE (30 * SECOND)
/* An agent does not answer while it turns thousands of events or functions on or off. */
#define BUSY_PATIENCE (120 * SECOND)

void session_link_close(struct session *session)
{
	channel_close(&session->channel);
	transfers_forget_questions(&session->transfers);
	session->clock.ping_time = 0;
}

void session_link_abandon(struct session *session, const struct error *cause)
{
	session_link_close(session);
	session_fail(session, cause);
}

static bool would_resume(const struct session *session)
{
	return session->channel.traits.can_resume && request_reconnect_seconds(session->options);
}

static bool may_reconnect(const struct session *session)
{
	if (!would_resume(session) || session->state < SESSION_RECORDING || session->error.text[0])
		return false;
	return (session->state == SESSION_RECORDING && !session->interrupted) ||
	       session->channel.failed_attempts < LAST_ATTEMPTS;
}

static void give_up(struct session *session, struct error *cause)
{
	struct transport *transport = &session->channel.transport;

	session_link_close(session);
	if (session->state == SESSION_NEW)
		transport->kind->advise(transport, cause);
	else if (session->run.restoring)
		fail(cause, "%s while the agent was tidying up; the recording is whole",
		     cause->text);
	else if (session->state == SESSION_RECORDING)
		fail(cause, "%s; the recording holds what arrived before that", cause->text);
	session_fail(session, cause);
}

static void lose_link(struct session *session, struct error *cause)
{
	uint64_t now = clock_now();

	session->channel.failed_attempts += session->channel.state != CHANNEL_UP;
	if (!may_reconnect(session)) {
		if (session->channel.down_since)
			fail(cause, "the link was lost and did not come back");
		give_up(session, cause);
		return;
	}
	if (!session->channel.down_since) {
		session->channel.down_since = now;
		if (session->state == SESSION_RECORDING)
			warn_user("%s: %s; reconnecting", session->name, cause->text);
	}
	session_link_close(session);
	channel_retry_later(&session->channel, now);
}

void session_link_open(struct session *session)
{
	struct error cause;

	if (channel_connect(&session->channel, &cause))
		return;
	if (session->channel.down_since)
		lose_link(session, &cause);
	else
		session_link_abandon(session, &cause);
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
	channel_send(&session->channel,
		     MESSAGE(resume, .session = session->run.started.session,
			     .sequence = session->run.sequence),
		     NO_BYTES);
	session->run.acknowledged = 0;
	if (session->run.stopping)
		channel_send(&session->channel,
			     MESSAGE(stop, .signal = session->run.killing ? SIGKILL : 0), NO_BYTES);
	command_streams_rewind(&session->streams);
	if (session->hello.session == session->run.started.session)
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
	channel_greeted(&session->channel);
	if (session->channel.greetings > 1)
		resume(session);
	else
		meet(session, &target.target);
	return true;
}

static bool take_frame(struct session *session, const struct frame *frame, struct error *cause)
{
	if (session->channel.state == CHANNEL_GREETING)
		return take_greeting(session, frame, cause);
	return session_take_frame(session, frame) ||
	       fail(cause, "the agent broke the protocol after frame %u", session->run.sequence);
}

static void handle_damage(struct session *session)
{
	struct error cause;

	/* The agent still has every frame that was not acknowledged. */
	if (session->channel.traits.can_damage && may_reconnect(session)) {
		fail(&cause, "the link damaged the data");
		lose_link(session, &cause);
		return;
	}
	fail(&cause, "%s",
	     session->channel.state == CHANNEL_GREETING
		     ? "what answered is not `tracewire-agent --stdio`, or something else prints on its stdout"
		     : "the link damaged the data; it must pass all bytes unchanged, with no terminal in between");
	session_link_abandon(session, &cause);
}

static void receive(struct session *session)
{
	bool open = channel_receive(&session->channel);
	enum frame_status status;
	struct frame frame;
	struct error cause;

	while ((status = connection_next(&session->channel.connection, &frame)) == FRAME_OK) {
		if (!take_frame(session, &frame, &cause)) {
			session_link_abandon(session, &cause);
			return;
		}
	}
	if (status != FRAME_INCOMPLETE) {
		handle_damage(session);
	} else if (!open) {
		fail(&cause, "the link was lost");
		lose_link(session, &cause);
	}
}

static void finish_dial(struct session *session)
{
	struct error cause;

	if (!channel_finish_dial(&session->channel, &cause))
		lose_link(session, &cause);
}

static uint64_t patience(const struct session *session)
{
	if (session->state != SESSION_RECORDING || session->run.restoring)
		return BUSY_PATIENCE;
	/* A link that cannot be made again is waited for as long as the recording is wanted. */
	if (!session->run.stopping && !would_resume(session))
		return UINT64_MAX;
	if (tracer_is_wanted(&session->options->tracer))
		return BUSY_PATIENCE;
	return session->run.stopping ? STOPPING_PATIENCE : RESUMABLE_PATIENCE;
}

static void watch_silence(struct session *session, uint64_t now)
{
	struct error cause;

	if (session->channel.expecting_since &&
	    now - session->channel.expecting_since > patience(session)) {
		fail(&cause, "the target stopped answering");
		lose_link(session, &cause);
	} else if (session->channel.state == CHANNEL_UP && !session->channel.expecting_since &&
		   now - session->channel.last_heard > PROBE_AFTER) {
		session->channel.expecting_since = now;
		channel_send(&session->channel, MESSAGE(ping, 0), NO_BYTES);
	}
}

static void watch_outage(struct session *session)
{
	uint64_t now = clock_now();
	uint64_t allowed = request_reconnect_seconds(session->options) * SECOND;
	struct error cause;

	if (session->state == SESSION_ENDED || session->interrupted)
		allowed = MIN(allowed, REDIAL_MS * MILLISECOND);
	if (session->channel.down_since && now - session->channel.down_since > allowed) {
		fail(&cause, "the link was lost and did not come back");
		give_up(session, &cause);
	} else if (session->channel.state == CHANNEL_WAITING &&
		   now >= session->channel.next_attempt) {
		session_link_open(session);
	}
}

bool session_link_prepare(const struct session *session, struct pollfd fds[SESSION_POLL_FDS])
{
	int input = session->state == SESSION_RECORDING
			    ? command_streams_input_fd(&session->streams)
			    : -1;

	fds[CHANNEL_POLL_FDS] = (struct pollfd){.fd = input, .events = POLLIN};
	return channel_watch(&session->channel, fds);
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
		channel_send(&session->channel, message, data);
}

void session_link_serve(struct session *session, const struct pollfd fds[SESSION_POLL_FDS])
{
	if (session->channel.dial && fds[0].revents)
		finish_dial(session);
	else if (fds[0].revents || session->channel.connection.more_to_read)
		receive(session);
	relay_streams(session, fds[CHANNEL_POLL_FDS].revents);
	if (fds[1].revents && !connection_flush(&session->channel.connection))
		session->channel.connection.outgoing.size = 0;
	uint64_t now = clock_now();

	if (session->channel.state == CHANNEL_UP || session->channel.state == CHANNEL_GREETING)
		watch_silence(session, now);
	if (session->channel.state == CHANNEL_UP)
		clock_tick(session, now);
	else if (session->channel.state != CHANNEL_GONE)
		watch_outage(session);
}

void session_link_acknowledge(struct session *session)
{
	if (session->channel.state != CHANNEL_UP ||
	    session->run.acknowledged == session->run.sequence ||
	    session->state < SESSION_STARTING ||
	    (!session->channel.traits.can_resume && session->state != SESSION_ENDED))
		return;
	session->run.acknowledged = session->run.sequence;
	channel_send(&session->channel, MESSAGE(acknowledge, .sequence = session->run.sequence),
		     NO_BYTES);
}
