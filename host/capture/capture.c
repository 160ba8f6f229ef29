#include "host/capture/capture.h"

#include "host/base/text.h"
#include "host/capture/session_link.h"
#include "host/capture/signals.h"
#include "host/capture/transfers.h"

char **capture_command_of(const struct capture *capture, const struct session *session)
{
	return session == vector_last(&capture->sessions) ? capture->options->command : NULL;
}

void capture_write(struct capture *capture, const struct frame *frame)
{
	if (!capture->recorder)
		return;
	unsigned file = recorder_file_number(capture->recorder, frame->target);

	recorder_write(capture->recorder, frame);
	if (recorder_file_number(capture->recorder, frame->target) == file)
		return;
	/* The new file opens alone, so it must be told again where threads sleep. */
	vector_for_each(session, &capture->sessions)
		if ((*session)->number == frame->target && (*session)->options->off_cpu)
			session_send(*session, MESSAGE(describe_threads, 0), NO_BYTES);
}

void capture_spread_trigger(struct capture *capture, const struct session *origin)
{
	vector_for_each(each, &capture->sessions) {
		struct session *session = *each;

		if (session == origin || session->state != SESSION_RECORDING ||
		    !request_keeps_data(session->options))
			continue;
		/* Its answering notice must not set the others off again. */
		if (origin &&
		    MAX(session->windows_fired, session->windows_asked) >= origin->windows_fired)
			continue;
		session->windows_asked = session->windows_fired + 1;
		session_send(session, MESSAGE(fire, .command = false), NO_BYTES);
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
		capture_spread_trigger(capture, NULL);
	}
	if (interrupts == capture->interrupts_seen)
		return;
	capture->interrupts_seen = interrupts;
	if (!capture->started ||
	    (capture->interrupted && !session_kill_command(vector_last(&capture->sessions))))
		abandon_all(capture);
	capture->interrupted = true;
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

		if (session->state == SESSION_ENDED && capture_command_of(capture, session) &&
		    session->finished.time)
			capture_stop(capture);
		if (capture->interrupted && session->state == SESSION_RECORDING &&
		    session_link_is_silent(session) && !capture->told_of_waiting) {
			capture->told_of_waiting = true;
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

void capture_poll(struct capture *capture, int timeout_ms)
{
	size_t count = capture->sessions.count;
	struct session **sessions = capture->sessions.items;

	vector_reserve(&capture->fds, count * SESSION_POLL_FDS);
	for (size_t i = 0; i < count; i++) {
		timeout_ms = transfers_limit_wait(sessions[i], timeout_ms);
		if (session_link_prepare(sessions[i], &capture->fds.items[i * SESSION_POLL_FDS]))
			timeout_ms = 0;
	}
	poll(capture->fds.items, count * SESSION_POLL_FDS, timeout_ms);
	for (size_t i = 0; i < count; i++)
		session_link_serve(sessions[i], &capture->fds.items[i * SESSION_POLL_FDS]);
	if (capture->recorder && !capture->error.text[0] &&
	    !recorder_flush(capture->recorder, &capture->error))
		capture_stop(capture);
	for (size_t i = 0; i < count; i++)
		session_link_acknowledge(sessions[i]);
	act_on_signals(capture);
	for (size_t i = 0; i < count; i++)
		transfers_advance(sessions[i]);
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
		if ((*session)->state == SESSION_RECORDING && session_link_is_silent(*session))
			return true;
	return false;
}

bool capture_target_is_silent(const struct capture *capture, unsigned number)
{
	vector_for_each(session, &capture->sessions)
		if (session_number(*session) == (int)number)
			return (*session)->state == SESSION_RECORDING &&
			       session_link_is_silent(*session);
	return false;
}

void capture_keep_frames(struct capture *capture, bool keep)
{
	capture->has_reader = keep;
}

static void run_down(struct capture *capture)
{
	capture->has_reader = false;
	capture_stop(capture);
	while (capture_is_running(capture)) {
		/* With no reader and no file, nothing is gained by waiting for a silent target. */
		vector_for_each(session, &capture->sessions) {
			if (!capture->recorder && session_link_is_silent(*session)) {
				session_link_close(*session);
				(*session)->state = SESSION_ENDED;
			}
		}
		if (capture_is_running(capture))
			capture_poll(capture, CAPTURE_TICK_MS);
	}
}

bool capture_finish(struct capture *capture, struct error *error)
{
	struct error last = {0};
	size_t failed = 0;

	run_down(capture);
	if (capture->recorder) {
		clocks_measure(capture);
		if (!recorder_close(capture->recorder, &last) && !capture->error.text[0])
			capture->error = last;
	}
	last = capture->error;
	vector_for_each(each, &capture->sessions) {
		struct session *session = *each;

		failed += session->error.text[0] != '\0';
		if (!session->error.text[0] || session->error_shown)
			continue;
		if (last.text[0])
			warn_user("%s", last.text);
		last = session->error;
	}
	if (last.text[0])
		*error = last;
	else if (failed)
		fail(error, "%zu of %zu targets failed", failed, capture->sessions.count);
	return !last.text[0] && !failed;
}

int capture_command_status(const struct capture *capture)
{
	const tw_Finished *finished = &vector_last(&capture->sessions)->finished;

	if (!capture->options->command || !finished->command_ended || capture->interrupted)
		return 0;
	return (int)MIN(finished->exit_status, UINT8_MAX);
}

void capture_explain_losses(const struct capture *capture)
{
	vector_for_each(session, &capture->sessions)
		if ((*session)->backlog_filled)
			warn_user(
				"%s: the link was too slow, or down, so the agent had to stop reading for a while; raise --backlog, or record less",
				(*session)->name);
}

bool capture_lacks_counters(const struct capture *capture)
{
	vector_for_each(session, &capture->sessions)
		if ((*session)->missing_counters.count)
			return true;
	return false;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	run_down(capture);
	/* All at once, so that the agents tidy up side by side. */
	vector_for_each(session, &capture->sessions)
		session_link_close(*session);
	vector_for_each(session, &capture->sessions) {
		transfers_free(*session);
		session_free(*session);
	}
	map_free(&capture->transfers, NULL);
	recorder_free(capture->recorder);
	vector_free(&capture->sessions);
	vector_free(&capture->fds);
	free(capture);
}
