#include "host/capture/loop.h"

#include "host/base/text.h"
#include "host/capture/session_link.h"
#include "host/capture/signals.h"

/* Fires the flight recorders of all targets but the origin, which may be NULL. */
static void spread_trigger(struct capture *capture, const struct session *origin)
{
	vector_for_each(each, &capture->sessions) {
		struct session *session = *each;

		if (session == origin || session->state != SESSION_RECORDING ||
		    !request_keeps_data(session->options))
			continue;
		/* Its answering notice must not set the others off again. */
		if (origin &&
		    MAX(session->windows.fired, session->windows.asked) >= origin->windows.spread)
			continue;
		session->windows.asked = session->windows.fired + 1;
		channel_send(&session->channel, MESSAGE(fire, .command = false), NO_BYTES);
	}
}

void capture_stop(struct capture *capture)
{
	capture->stopping = true;
	vector_for_each(session, &capture->sessions)
		session_stop(*session);
}

static void abandon_all(struct capture *capture)
{
	struct error cause;

	fail(&cause, "%s",
	     capture->started ? "interrupted before the rest of the recording arrived"
			      : "interrupted");
	vector_for_each(session, &capture->sessions)
		session_link_abandon(*session, &cause);
}

static void act_on_signals(struct capture *capture)
{
	unsigned interrupts = signals_interrupts(), triggers = signals_triggers();

	if (triggers != capture->triggers_seen && capture->started) {
		capture->triggers_seen = triggers;
		spread_trigger(capture, NULL);
	}
	if (interrupts == capture->interrupts_seen)
		return;
	capture->interrupts_seen = interrupts;
	if (!capture->started ||
	    (capture->interrupted && !session_kill_command(vector_last(&capture->sessions))))
		abandon_all(capture);
	capture->interrupted = true;
	vector_for_each(session, &capture->sessions)
		(*session)->interrupted = true;
	capture_stop(capture);
}

/* A single target keeps the time itself, but only if it is alive. */
static bool is_overdue(const struct capture *capture)
{
	uint64_t duration = capture->options->duration;
	uint64_t grace = request_duration(capture->options) ? SECOND : 0;

	return duration && clock_now() - capture->start_time >= duration + grace;
}

static void watch_sessions(struct capture *capture)
{
	if (is_overdue(capture))
		capture_stop(capture);
	vector_for_each(each, &capture->sessions) {
		struct session *session = *each;

		if (session->state == SESSION_ENDED && session->command &&
		    session->run.finished.time)
			capture_stop(capture);
		if (capture->interrupted && session->state == SESSION_RECORDING &&
		    channel_is_silent(&session->channel) && !capture->warned_of_waiting) {
			capture->warned_of_waiting = true;
			warn_user("waiting for %s; interrupt again to keep only what has arrived",
				  session->name);
		}
		/* While others go on, say so at once. The last failure is the command's error. */
		if (session->error.text[0] && !session->error_shown &&
		    capture_is_running(capture)) {
			session->error_shown = true;
			warn_user("%s", session->error.text);
		}
	}
}

static void serve(struct capture *capture, struct session *session, const struct pollfd *fds)
{
	session_link_serve(session, fds);
	while (session->windows.spread < session->windows.fired) {
		session->windows.spread++;
		spread_trigger(capture, session);
	}
	/* A new file of a series opens alone, so it must be told again where threads sleep. */
	if (session->feed.began_file && session->options->off_cpu)
		channel_send(&session->channel, MESSAGE(describe_threads, 0), NO_BYTES);
	session->feed.began_file = false;
}

void capture_poll(struct capture *capture, int timeout_ms)
{
	size_t count = capture->sessions.count;
	struct session **sessions = capture->sessions.items;

	vector_reserve(&capture->fds, count * SESSION_POLL_FDS);
	for (size_t i = 0; i < count; i++) {
		timeout_ms = transfers_limit_wait(&sessions[i]->transfers, &sessions[i]->channel,
						  timeout_ms);
		if (session_link_prepare(sessions[i], &capture->fds.items[i * SESSION_POLL_FDS]))
			timeout_ms = 0;
	}
	poll(capture->fds.items, count * SESSION_POLL_FDS, timeout_ms);
	for (size_t i = 0; i < count; i++)
		serve(capture, sessions[i], &capture->fds.items[i * SESSION_POLL_FDS]);
	if (capture->sink.recorder && !capture->error.text[0] &&
	    !recorder_flush(capture->sink.recorder, &capture->error))
		capture_stop(capture);
	for (size_t i = 0; i < count; i++)
		session_link_acknowledge(sessions[i]);
	act_on_signals(capture);
	for (size_t i = 0; i < count; i++)
		session_advance_transfers(sessions[i]);
	if (capture->started)
		watch_sessions(capture);
}

void capture_wait(struct capture *capture)
{
	capture_poll(capture, CAPTURE_TICK_MS);
	if (capture->while_waiting)
		capture->while_waiting(capture->reader);
}

bool capture_has_session_in(const struct capture *capture, enum session_state state)
{
	vector_for_each(session, &capture->sessions)
		if ((*session)->state == state)
			return true;
	return false;
}

bool capture_is_running(const struct capture *capture)
{
	return capture_has_session_in(capture, SESSION_RECORDING);
}

bool capture_link_is_down(const struct capture *capture)
{
	vector_for_each(session, &capture->sessions)
		if ((*session)->state == SESSION_RECORDING &&
		    channel_is_silent(&(*session)->channel))
			return true;
	return false;
}

bool capture_target_is_silent(const struct capture *capture, unsigned number)
{
	vector_for_each(session, &capture->sessions)
		if (session_number(*session) == (int)number)
			return (*session)->state == SESSION_RECORDING &&
			       channel_is_silent(&(*session)->channel);
	return false;
}

void capture_keep_frames(struct capture *capture, bool keep)
{
	capture->sink.has_reader = keep;
}
