#include "host/capture/session_frames.h"

#include "host/capture/clocks/clocks.h"
#include "host/capture/explain.h"

enum {
	MAX_MISSING_COUNTERS = 1 << 16,
	MAX_WINDOWS = 1 << 16,
	/* Of frames that are held back: far more than any kernel's formats and symbols. */
	MAX_HELD_SIZE = 512 << 20,
};

#define TRIGGER_DELAY (10 * SECOND)

static void show_output(struct session *session, unsigned fd, struct bytes data)
{
	bool to_stdout = fd == STDOUT_FILENO && !session->capture_options->stdout_is_data;

	command_streams_show(&session->streams, fd, to_stdout ? STDOUT_FILENO : STDERR_FILENO,
			     data);
}

/* False unless a flight recorder that keeps a span of time is waiting for its trigger. */
static bool hold_tracking(struct session *session, const struct frame *frame)
{
	const struct target_options *options = session->options;

	if (!options->keep_time || session->windows.fired > session->windows.ended.count)
		return false;
	/* An agent that has waited for its link notices a trigger that much later. */
	uint64_t delay = request_reconnect_seconds(options) * SECOND + TRIGGER_DELAY;

	session->held_tracking.census.big_endian = session->target.big_endian;
	held_tracking_add(&session->held_tracking, frame, options->keep_time + delay);
	return true;
}

static void release_tracking(struct session *session)
{
	for (struct frame frame; held_tracking_take(&session->held_tracking, &frame);)
		feed_add(&session->feed, frame, false);
}

static void take_notice(struct session *session, const tw_Notice *notice)
{
	session->run.restoring |= notice->kind == tw_Notice_Kind_RESTORING;
	session->run.backlog_filled |= notice->kind == tw_Notice_Kind_BACKLOG_FULL;
	if (notice->kind == tw_Notice_Kind_COUNTER_MISSING) {
		if (request_has_fallback(&session->request, notice->request))
			return;
		if (!session->earlier_runs &&
		    session->missing_counters.count < MAX_MISSING_COUNTERS)
			vector_push(&session->missing_counters,
				    (struct missing_counter){duplicate_text(notice->subject),
							     notice->error, notice->request});
	}
	if (notice->kind == tw_Notice_Kind_FIRED)
		session->windows.fired++;
	if (!session->earlier_runs || notice->kind == tw_Notice_Kind_COMMAND_LINGERS)
		explain_notice(session, notice);
}

static void take_failure(struct session *session, const tw_Failure *failure)
{
	struct error cause;

	if (session->state == SESSION_STARTING) {
		session->state = SESSION_READY;
		session->run.refused = true;
		session->run.failure = *failure;
		return;
	}
	explain_failure(session, failure, &cause);
	session_fail(session, &cause);
}

static void take_started(struct session *session, const tw_Started *started)
{
	if (session->state != SESSION_STARTING)
		return;
	session->state = SESSION_RECORDING;
	session->run.started = *started;
	session->run.start_time = clock_now();
}

static void take_finished(struct session *session, const tw_Finished *finished)
{
	if (session->state != SESSION_RECORDING)
		return;
	session->run.finished = *finished;
	session->state = SESSION_ENDED;
	if (session->streams.failure)
		fail(&session->error,
		     "%s: cannot write the command's output: %s; the recording is whole",
		     session->name, strerror(session->streams.failure));
}

static void take_message(struct session *session, const tw_Message *message, struct bytes data)
{
	switch (message->which_body) {
	case tw_Message_ping_tag:
		clock_take_reply(session, &message->ping);
		break;
	case tw_Message_answer_tag:
		transfers_note_answer(&session->transfers, &message->answer, data);
		break;
	case tw_Message_failure_tag:
		take_failure(session, &message->failure);
		break;
	case tw_Message_output_tag:
		show_output(session, message->output.fd, data);
		break;
	case tw_Message_input_taken_tag:
		command_streams_taken(&session->streams, message->input_taken.offset);
		break;
	case tw_Message_notice_tag:
		take_notice(session, &message->notice);
		break;
	case tw_Message_mapped_file_tag:
		/* It may have the inode of a file that the held maps are of. */
		release_tracking(session);
		announced_files_add(&session->files, &message->mapped_file);
		break;
	case tw_Message_started_tag:
		take_started(session, &message->started);
		break;
	case tw_Message_mark_tag:
		session->run.last_mark = message->mark.time;
		break;
	case tw_Message_window_tag:
		if (session->windows.ended.count < MAX_WINDOWS)
			vector_push(&session->windows.ended, message->window);
		break;
	case tw_Message_finished_tag:
		take_finished(session, &message->finished);
		break;
	default:
		break;
	}
}

/* Writes the frame again, with what only the host knows of the target and its request. */
static void add_renamed(struct session *session, const struct frame *frame, struct cursor payload,
			bool describes)
{
	AUTO(buffer_free) struct buffer plain = {0}, compressed = {0};
	const struct buffer *options = &session->request.event_options;
	tw_Message message;
	struct bytes data;

	while (cursor_left(&payload) && message_read(&payload, &message, &data)) {
		bool is_target = message.which_body == tw_Message_target_tag;

		if (is_target) {
			COPY_TEXT(message.target.name, session->name);
			message.target.origin = session->target.origin;
		}
		buffer_add_message(&plain, &message, data);
		if (is_target)
			buffer_add(&plain, options->data, options->size);
	}
	feed_add(&session->feed, frame_of(frame->kind, buffer_bytes(&plain), &compressed),
		 describes);
}

static bool take_messages(struct session *session, const struct frame *frame)
{
	const struct cursor contents = frame_contents(frame, &session->scratch);
	bool describes = session->state == SESSION_STARTING, renamed = false;
	struct cursor payload = contents;
	tw_Message message;
	struct bytes data;

	while (cursor_left(&payload)) {
		if (!message_read(&payload, &message, &data))
			return false;
		/* What only a host may say could speak for other targets. */
		if (message.which_body >= tw_Message_recording_tag &&
		    message.which_body <= tw_Message_resolved_stack_tag)
			return false;
		renamed |= message.which_body == tw_Message_target_tag;
		take_message(session, &message, data);
	}
	if (contents.overrun || (renamed && (frame->kind != FRAME_METADATA || !describes)))
		return false;
	if (renamed)
		add_renamed(session, frame, contents, describes);
	else if (frame->kind != FRAME_CONTROL)
		feed_add(&session->feed, *frame, describes);
	return true;
}

bool session_take_frame(struct session *session, const struct frame *frame)
{
	if (!frame->sequence)
		return frame->kind == FRAME_CONTROL && take_messages(session, frame);
	/* Repeated after a reconnection, or left over from a request that was refused. */
	if (frame->sequence <= session->run.sequence || session->state < SESSION_STARTING ||
	    session->state == SESSION_ENDED)
		return true;
	if (frame->sequence != session->run.sequence + 1 || frame->kind >= FRAME_INDEX ||
	    feed_size(&session->feed) > MAX_HELD_SIZE)
		return false;
	session->run.sequence++;
	if (frame->kind == FRAME_TRACKING && hold_tracking(session, frame))
		return true;
	if (frame->kind >= FRAME_TIMED)
		release_tracking(session);
	if (frame->kind <= FRAME_TIMED)
		return take_messages(session, frame);
	feed_add(&session->feed, *frame, false);
	return true;
}
