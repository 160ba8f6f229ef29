/* From options to targets that record. */
#include <sys/resource.h>

#include "host/base/text.h"
#include "host/capture/capture.h"
#include "host/capture/explain.h"
#include "host/capture/kernel_files.h"
#include "host/capture/request/build.h"
#include "host/capture/session_link.h"
#include "host/capture/signals.h"

enum {
	/* Each takes a few descriptors, and 1024 is the usual limit. */
	MANY_TARGETS = 128
};

static bool failed_to_start(const struct session *session)
{
	return session->error.text[0] && !session->started.time;
}

/* Reports the targets that are left out. False if the rest are of no use without them. */
static bool can_go_on(struct capture *capture, struct error *error)
{
	struct session *decisive = NULL;
	size_t failed = 0;

	vector_for_each(each, &capture->sessions) {
		struct session *session = *each;

		if (failed_to_start(session) &&
		    (++failed == capture->sessions.count || session->error.usage ||
		     capture_command_of(capture, session)))
			decisive = session;
	}
	vector_for_each(each, &capture->sessions) {
		struct session *session = *each;

		if (failed_to_start(session) && session != decisive && !session->error_shown &&
		    !capture->interrupted)
			warn_user("%s", session->error.text);
		session->error_shown |= failed_to_start(session);
	}
	if (decisive)
		*error = decisive->error;
	return !decisive;
}

static bool name_is_taken(const struct capture *capture, const struct session *session,
			  const char *name)
{
	vector_for_each(other, &capture->sessions)
		if (*other != session && strcmp((*other)->name, name) == 0)
			return true;
	return false;
}

/* A target without a name takes its host name, with a number if another has that too. */
static void name_session(const struct capture *capture, struct session *session)
{
	const char *hostname = session->target.hostname;
	AUTO(buffer_free) struct buffer name = {0};

	if (!session->options->name && session->state == SESSION_READY) {
		if (!*hostname || strcmp(hostname, "(none)") == 0)
			hostname = session->target.machine;
		text_add_printable_string(&name, hostname);
		size_t length = name.size;

		for (unsigned i = 2; name_is_taken(capture, session, buffer_text(&name)); i++) {
			name.size = length;
			buffer_printf(&name, "-%u", i);
		}
		COPY_TEXT(session->name, name.data);
	}
	COPY_TEXT(session->target.name, session->name);
}

static void allow_many_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static bool reach_targets(struct capture *capture, struct error *error)
{
	const struct capture_options *options = capture->options;

	if (options->targets.count > MANY_TARGETS)
		allow_many_descriptors();
	vector_for_each(target, &options->targets) {
		struct session *session = session_new(capture, target);

		if (target == &vector_last(&options->targets))
			session->command = options->command;
		vector_push(&capture->sessions, session);
		if (!transport_init(&session->transport, target, error))
			return fail_within(error, "%s", target->address);
	}
	vector_for_each(session, &capture->sessions)
		session_link_open(*session);
	while (capture_has_session_in(capture, SESSION_NEW))
		capture_poll(capture, CAPTURE_TICK_MS);
	if (!can_go_on(capture, error))
		return false;
	vector_for_each(session, &capture->sessions) {
		name_session(capture, *session);
		(*session)->clock.is_common =
			capture->sessions.count == 1 || (*session)->is_this_machine;
	}
	return guests_pair(capture, error);
}

struct capture *capture_open(const struct capture_options *options, struct error *error)
{
	struct capture *capture = NEW(struct capture);

	capture->options = options;
	signals_catch();
	if ((!options->path || recorder_check(options, error)) && reach_targets(capture, error))
		return capture;
	capture_free(capture);
	return NULL;
}

static void build_request(struct session *session)
{
	struct capture *capture = session->capture;
	struct error cause;

	if (session->state == SESSION_READY &&
	    !request_build(&session->request, session, capture->options,
			   capture_command_of(capture, session), &capture->resolver, &cause))
		session_fail(session, &cause);
}

/* A file waits to see which events occur, but a live reader cannot. */
static bool will_need_symbols(const struct session *session)
{
	return session->request.samples_kernel || tracer_is_wanted(&session->options->tracer) ||
	       (session->request.has_tracepoints && !session->capture->options->path);
}

static void handle_refusal(struct session *session)
{
	struct error cause;

	session->refused = false;
	if (!request_do_without(&session->request, session, &session->failure)) {
		explain_failure(session, &session->failure, &cause);
		explain_suggest(session, &session->failure, &cause);
		session_fail(session, &cause);
		return;
	}
	build_request(session);
	if (session->state == SESSION_READY)
		session_start(session);
}

static void start_sessions(struct capture *capture)
{
	vector_for_each(session, &capture->sessions) {
		(*session)->number = -1;
		if ((*session)->state == SESSION_READY)
			session_start(*session);
	}
	while (capture_has_session_in(capture, SESSION_STARTING) ||
	       capture_has_session_in(capture, SESSION_READY)) {
		capture_poll(capture, CAPTURE_TICK_MS);
		vector_for_each(session, &capture->sessions)
			if ((*session)->refused && (*session)->state == SESSION_READY)
				handle_refusal(*session);
	}
}

/* Writes the frames that were held back, and leaves them for the reader if there is one. */
static void write_held(struct capture *capture, unsigned target, struct frame_queue *queue)
{
	size_t start = queue->taken;
	struct frame frame;

	while (frame_queue_take(queue, &frame)) {
		frame.target = (uint16_t)target;
		capture_write(capture, &frame);
	}
	if (capture->has_reader)
		queue->taken = start;
}

static bool begin_recording(struct capture *capture, struct error *error)
{
	int count = 0;

	if (capture->options->path) {
		capture->recorder = recorder_open(capture->options, error);
		if (!capture->recorder)
			return false;
	}
	vector_for_each(session, &capture->sessions) {
		if (failed_to_start(*session))
			continue;
		(*session)->number = count;
		write_held(capture, (unsigned)count++, &(*session)->described);
	}
	vector_for_each(session, &capture->sessions) {
		if ((*session)->number < 0)
			continue;
		clocks_record_first(*session);
		guest_record(*session);
		write_held(capture, (unsigned)(*session)->number, &(*session)->data);
	}
	return !capture->recorder || recorder_flush(capture->recorder, error);
}

bool capture_start(struct capture *capture, struct error *error)
{
	capture->started = capture->stopping = false;
	vector_for_each(session, &capture->sessions) {
		if ((*session)->finished.time)
			session_reset(*session);
		else
			build_request(*session);
	}
	if (!can_go_on(capture, error))
		return false;
	vector_for_each(session, &capture->sessions)
		if ((*session)->state == SESSION_READY && will_need_symbols(*session))
			kernel_files_cache_symbols(*session);
	clocks_measure(capture);
	vector_for_each(session, &capture->sessions)
		if (!(*session)->guest.threads.count)
			guest_find_machine(*session);
	start_sessions(capture);
	if (!can_go_on(capture, error) || !begin_recording(capture, error))
		return false;
	capture->started = true;
	capture->start_time = clock_now();
	if (request_holds_command(capture->options))
		session_send(vector_last(&capture->sessions), MESSAGE(fire, .command = true),
			     NO_BYTES);
	return true;
}
