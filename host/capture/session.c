#include "host/capture/session.h"

#include <signal.h>

struct session *session_new(const struct capture_options *capture_options,
			    const struct target_options *options, const struct frame_sink *sink)
{
	struct session *session = NEW(struct session);

	session->capture_options = capture_options;
	session->options = options;
	session->channel = CHANNEL_NEW;
	session->feed = (struct feed){.sink = sink, .number = -1};
	COPY_TEXT(session->name, options->name ? options->name : options->address);
	return session;
}

void session_free(struct session *session)
{
	channel_close(&session->channel);
	transfers_free(&session->transfers, &session->channel);
	channel_free(&session->channel);
	request_free(&session->request);
	vector_for_each(counter, &session->missing_counters)
		free(counter->name);
	vector_free(&session->missing_counters);
	vector_free(&session->windows.ended);
	vector_free(&session->guest.threads);
	kernel_code_free(&session->kernel_code);
	announced_files_free(&session->files);
	feed_free(&session->feed);
	held_tracking_free(&session->held_tracking);
	buffer_free(&session->scratch);
	buffer_free(&session->streams.input);
	free(session);
}

void session_start_transfer(struct session *session, const struct transfer *transfer)
{
	transfers_add(&session->transfers, transfer);
	session_advance_transfers(session);
}

void session_advance_transfers(struct session *session)
{
	transfers_advance(&session->transfers, &session->channel,
			  session->state == SESSION_RECORDING);
}

void session_reset(struct session *session)
{
	session->state = SESSION_READY;
	session->run.started = (tw_Started){0};
	session->run.finished = (tw_Finished){0};
	session->earlier_runs++;
}

void session_start(struct session *session)
{
	struct bytes frames = buffer_bytes(&session->request.frames);

	session->state = SESSION_STARTING;
	session->run.refused = session->run.stopping = session->run.restoring =
		session->run.killing = false;
	buffer_free(&session->streams.input);
	session->streams = (struct command_streams){.takes_input = session->request.relays_input};
	session->run.sequence = session->run.acknowledged = 0;
	session->feed.described.taken = session->feed.described.bytes.size;
	buffer_add(&session->channel.connection.outgoing, frames.data, frames.size);
}

void session_stop(struct session *session)
{
	if (session->run.stopping || session->state < SESSION_STARTING ||
	    session->state == SESSION_ENDED)
		return;
	session->run.stopping = true;
	channel_send(&session->channel, MESSAGE(stop, 0), NO_BYTES);
}

bool session_kill_command(struct session *session)
{
	if (session->run.killing || session->state != SESSION_RECORDING || !session->command)
		return false;
	session->run.killing = true;
	channel_send(&session->channel, MESSAGE(stop, .signal = SIGKILL), NO_BYTES);
	return session->run.restoring && !channel_is_silent(&session->channel);
}

void session_fail(struct session *session, const struct error *cause)
{
	if (session->state == SESSION_ENDED)
		return;
	if (session->state == SESSION_RECORDING) {
		uint64_t time = session->run.started.time +
				(session->channel.last_heard - session->run.start_time);

		time = MAX(time, session->run.last_mark);
		if (!session->run.restoring)
			feed_add_message(&session->feed,
					 MESSAGE(loss, .cause = tw_Loss_Cause_LINK_LOST, .cpu = -1,
						 .time = time),
					 NO_BYTES);
		/* So that a reader does not hold the other targets' records back for this one. */
		feed_add_message(&session->feed, MESSAGE(finished, .time = time), NO_BYTES);
	}
	session->state = SESSION_ENDED;
	session->error = *cause;
	fail_within(&session->error, "%s", session->name);
}
