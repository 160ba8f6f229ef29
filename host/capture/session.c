#include "host/capture/session.h"

#include <signal.h>
#include <xxhash.h>

#include "host/base/text.h"
#include "host/capture/capture.h"
#include "host/capture/explain.h"
#include "host/capture/session_link.h"

enum {
	MAX_MAPPED_FILES = 1 << 20,
	MAX_MISSING_COUNTERS = 1 << 16,
	MAX_WINDOWS = 1 << 16,
	/* Of frames that are held back: far more than any kernel's formats and symbols. */
	MAX_HELD_SIZE = 512 << 20,
};

struct session *session_new(struct capture *capture, const struct target_options *options)
{
	struct session *session = NEW(struct session);

	session->capture = capture;
	session->options = options;
	session->number = -1;
	session->connection.link = LINK_CLOSED;
	session->transport.endpoint.listener = -1;
	COPY_TEXT(session->name, options->name ? options->name : options->address);
	return session;
}

void session_free(struct session *session)
{
	session_link_close(session);
	transport_close(&session->transport);
	request_free(&session->request);
	vector_for_each(answer, &session->answers)
		buffer_free(&answer->data);
	vector_free(&session->answers);
	vector_for_each(counter, &session->missing_counters)
		free(counter->name);
	vector_free(&session->missing_counters);
	vector_free(&session->windows);
	vector_free(&session->module_code);
	vector_free(&session->guest.threads);
	map_free(&session->mapped_files, free);
	buffer_free(&session->scratch);
	buffer_free(&session->streams.input);
	buffer_free(&session->described.bytes);
	buffer_free(&session->data.bytes);
	free(session);
}

void session_send(struct session *session, tw_Message *message, struct bytes data)
{
	if (session->link_state != LINK_UP)
		return;
	connection_send(&session->connection, message, data);
	/* A link that has ended is noticed when it is read. */
	connection_flush(&session->connection);
}

void session_reset(struct session *session)
{
	session->state = SESSION_READY;
	session->started = (tw_Started){0};
	session->finished = (tw_Finished){0};
	session->runs++;
}

void session_start(struct session *session)
{
	struct bytes frames = buffer_bytes(&session->request.frames);

	session->state = SESSION_STARTING;
	session->refused = session->stopping = session->restoring = session->killing = false;
	buffer_free(&session->streams.input);
	session->streams = (struct command_streams){.takes_input = session->request.relays_input};
	session->sequence = session->acknowledged = 0;
	session->described.taken = session->described.bytes.size;
	buffer_add(&session->connection.outgoing, frames.data, frames.size);
}

void session_stop(struct session *session)
{
	if (session->stopping || session->state < SESSION_STARTING ||
	    session->state == SESSION_ENDED)
		return;
	session->stopping = true;
	session_send(session, MESSAGE(stop, 0), NO_BYTES);
}

bool session_kill_command(struct session *session)
{
	if (session->killing || session->state != SESSION_RECORDING ||
	    !capture_command_of(session->capture, session))
		return false;
	session->killing = true;
	session_send(session, MESSAGE(stop, .signal = SIGKILL), NO_BYTES);
	return session->restoring && !session_link_is_silent(session);
}

/* `describes` puts it ahead of the data that a live reader has yet to take. */
static void deliver(struct session *session, struct frame frame, bool describes)
{
	struct capture *capture = session->capture;

	if (session->number >= 0) {
		frame.target = (uint16_t)session->number;
		capture_write(capture, &frame);
		if (!capture->has_reader)
			return;
	}
	frame_queue_add(describes ? &session->described : &session->data, &frame);
}

void session_record(struct session *session, tw_Message *message, struct bytes data)
{
	AUTO(buffer_free) struct buffer plain = {0}, compressed = {0};
	bool timed = message->which_body == tw_Message_loss_tag;

	buffer_add_message(&plain, message, data);
	deliver(session,
		frame_of(timed ? FRAME_TIMED : FRAME_METADATA, buffer_bytes(&plain), &compressed),
		!timed && message->which_body != tw_Message_finished_tag);
}

void session_record_kernel_file(struct session *session, const struct frame *frame)
{
	struct frame numbered = *frame;

	numbered.target = (uint16_t)session->number;
	/* A reader beside a file only counts, and needs no names. */
	if (session->capture->recorder)
		capture_write(session->capture, &numbered);
	else
		deliver(session, numbered, true);
}

bool session_next_frame(struct session *session, struct frame *frame)
{
	return session->number >= 0 && (frame_queue_take(&session->described, frame) ||
					frame_queue_take(&session->data, frame));
}

void session_fail(struct session *session, const struct error *cause)
{
	if (session->state == SESSION_ENDED)
		return;
	if (session->state == SESSION_RECORDING) {
		uint64_t time = session->started.time + (session->last_heard - session->start_time);

		time = MAX(time, session->last_mark);
		if (!session->restoring)
			session_record(session,
				       MESSAGE(loss, .cause = tw_Loss_Cause_LINK_LOST, .cpu = -1,
					       .time = time),
				       NO_BYTES);
		/* So that a reader does not hold the other targets' records back for this one. */
		session_record(session, MESSAGE(finished, .time = time), NO_BYTES);
	}
	session->state = SESSION_ENDED;
	session->error = *cause;
	fail_within(&session->error, "%s", session->name);
}

static uint64_t identity_key(const tw_FileIdentity *identity)
{
	return XXH3_64bits_withSeed(identity->build_id.bytes, identity->build_id.size,
				    identity->code_hash);
}

const tw_MappedFile *session_mapped_file(const struct session *session,
					 const tw_FileIdentity *identity)
{
	return map_get(&session->mapped_files, identity_key(identity));
}

static void note_mapped_file(struct session *session, const tw_MappedFile *file)
{
	if (session->mapped_files.count < MAX_MAPPED_FILES)
		free(map_put(&session->mapped_files, identity_key(&file->identity),
			     duplicate(file, sizeof(*file))));
}

static void show_output(struct session *session, unsigned fd, struct bytes data)
{
	bool to_stdout = fd == STDOUT_FILENO && !session->capture->options->stdout_is_data;

	command_streams_show(&session->streams, fd, to_stdout ? STDOUT_FILENO : STDERR_FILENO,
			     data);
}

static void take_notice(struct session *session, const tw_Notice *notice)
{
	session->restoring |= notice->kind == tw_Notice_Kind_RESTORING;
	session->backlog_filled |= notice->kind == tw_Notice_Kind_BACKLOG_FULL;
	if (notice->kind == tw_Notice_Kind_COUNTER_MISSING) {
		if (request_has_fallback(&session->request, notice->request))
			return;
		if (!session->runs && session->missing_counters.count < MAX_MISSING_COUNTERS)
			vector_push(&session->missing_counters,
				    (struct missing_counter){duplicate_text(notice->subject),
							     notice->error});
	}
	if (notice->kind == tw_Notice_Kind_FIRED) {
		session->windows_fired++;
		capture_spread_trigger(session->capture, session);
	}
	if (!session->runs || notice->kind == tw_Notice_Kind_COMMAND_LINGERS)
		explain_notice(session, notice);
}

static void take_answer(struct session *session, const tw_Answer *about, struct bytes data)
{
	struct answer answer = {.about = *about};

	if (!session->unanswered || about->id != session->last_asked - session->unanswered + 1)
		return;
	session->unanswered--;
	buffer_add(&answer.data, data.data, data.size);
	vector_push(&session->answers, answer);
}

static void take_failure(struct session *session, const tw_Failure *failure)
{
	struct error cause;

	if (session->state == SESSION_STARTING) {
		session->state = SESSION_READY;
		session->refused = true;
		session->failure = *failure;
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
	session->started = *started;
	session->start_time = clock_now();
}

static void take_finished(struct session *session, const tw_Finished *finished)
{
	if (session->state != SESSION_RECORDING)
		return;
	session->finished = *finished;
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
		take_answer(session, &message->answer, data);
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
		note_mapped_file(session, &message->mapped_file);
		break;
	case tw_Message_started_tag:
		take_started(session, &message->started);
		break;
	case tw_Message_mark_tag:
		session->last_mark = message->mark.time;
		break;
	case tw_Message_window_tag:
		if (session->windows.count < MAX_WINDOWS)
			vector_push(&session->windows, message->window);
		break;
	case tw_Message_finished_tag:
		take_finished(session, &message->finished);
		break;
	default:
		break;
	}
}

/* Writes the frame again, with what only the host knows of the target and its request. */
static void deliver_renamed(struct session *session, const struct frame *frame,
			    struct cursor payload, bool describes)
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
	deliver(session, frame_of(frame->kind, buffer_bytes(&plain), &compressed), describes);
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
		if (message.which_body >= tw_Message_recording_tag)
			return false;
		renamed |= message.which_body == tw_Message_target_tag;
		take_message(session, &message, data);
	}
	if (contents.overrun || (renamed && (frame->kind != FRAME_METADATA || !describes)))
		return false;
	if (renamed)
		deliver_renamed(session, frame, contents, describes);
	else if (frame->kind != FRAME_CONTROL)
		deliver(session, *frame, describes);
	return true;
}

bool session_take_frame(struct session *session, const struct frame *frame)
{
	if (!frame->sequence)
		return frame->kind == FRAME_CONTROL && take_messages(session, frame);
	/* Repeated after a reconnection, or left over from a request that was refused. */
	if (frame->sequence <= session->sequence || session->state < SESSION_STARTING ||
	    session->state == SESSION_ENDED)
		return true;
	if (frame->sequence != session->sequence + 1 || frame->kind >= FRAME_INDEX ||
	    frame_queue_size(&session->described) + frame_queue_size(&session->data) >
		    MAX_HELD_SIZE)
		return false;
	session->sequence++;
	if (frame->kind <= FRAME_TIMED)
		return take_messages(session, frame);
	deliver(session, *frame, false);
	return true;
}
