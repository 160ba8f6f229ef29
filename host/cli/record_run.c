#include "host/cli/record_run.h"

#include <inttypes.h>

#include "host/base/strings.h"
#include "host/base/terminal.h"
#include "host/base/text.h"
#include "host/capture/extracted.h"
#include "host/capture/live_source.h"
#include "host/cli/command.h"
#include "host/cli/crash_news.h"
#include "host/cli/record_needs.h"
#include "host/cli/target_images.h"
#include "host/cli/trigger_hits.h"
#include "host/model/timeline.h"
#include "host/views/losses.h"

#define STATUS_INTERVAL (100 * MILLISECOND)

/* Each target has a timeline of its own, so that one that is silent holds nothing back. */
struct watch {
	struct session *session;
	struct timeline *timeline;
	struct record_needs *needs;
	struct trigger_hits *triggers;
	struct crash_news *crashes;
	bool ended;
};

struct run {
	struct capture *capture;
	VECTOR(struct watch) watches;
	uint64_t events, samples, lost;
	uint64_t start, next_status;
};

static bool open_watches(struct run *run, const struct image_options *images, struct error *error)
{
	vector_for_each(session, &run->capture->sessions) {
		if ((*session)->feed.number < 0)
			continue;
		struct source *source = session_source_new(*session);
		struct timeline *timeline = timeline_open(&source, 1, NULL, error);

		if (!timeline)
			return false;
		timeline_give_call_sites(timeline);
		vector_push(&run->watches,
			    (struct watch){*session, timeline, record_needs_new(*session, images),
					   trigger_hits_new(*session),
					   crash_news_new(*session, timeline, images), false});
	}
	return true;
}

static void count_record(struct run *run, const struct record *record)
{
	if (record->type == RECORD_LOST)
		run->lost += MAX(record->loss_count, 1);
	else if (record->type == RECORD_SAMPLE)
		run->samples++;
	else if (!record->buffer || record->buffer->role == tw_Buffer_Role_EVENTS)
		run->events++;
}

static void read_arrivals(struct run *run, struct watch *watch)
{
	const struct record *record;
	struct error unused;

	while (!watch->ended) {
		enum source_status status = timeline_next(watch->timeline, &record, &unused);

		if (status == SOURCE_IDLE)
			break;
		watch->ended = status != SOURCE_PIECE;
		if (!watch->ended) {
			count_record(run, record);
			record_needs_note(watch->needs, record);
			trigger_hits_note(watch->triggers, record);
			crash_news_note(watch->crashes, record);
		}
	}
}

static void read_all_arrivals(void *context)
{
	struct run *run = context;

	vector_for_each(watch, &run->watches)
		read_arrivals(run, watch);
}

static void add_count(struct buffer *text, uint64_t count, const char *thing)
{
	text_add_grouped(text, count);
	buffer_printf(text, " %s%s", thing, count == 1 ? "" : "s");
}

static void add_counts(struct buffer *text, const struct run *run)
{
	if (run->events || !run->samples)
		add_count(text, run->events, "event");
	if (run->events && run->samples)
		buffer_add_text(text, " and ");
	if (run->samples)
		add_count(text, run->samples, "sample");
}

static void show_status(struct run *run)
{
	AUTO(buffer_free) struct buffer text = {0};
	uint64_t now = clock_now(), seconds = (now - run->start) / SECOND;

	if (now < run->next_status)
		return;
	run->next_status = now + STATUS_INTERVAL;
	buffer_printf(&text, "in %" PRIu64 ":%02" PRIu64 ", ", seconds / 60, seconds % 60);
	add_counts(&text, run);
	buffer_add_text(&text, ", ");
	text_add_grouped(&text, run->lost);
	buffer_printf(&text, " lost; %s",
		      capture_link_is_down(run->capture) ? "waiting for the target"
		      : run->capture->stopping		 ? "stopping"
							 : "Ctrl-C stops");
	progress_show(buffer_text(&text), recorder_bytes(run->capture->sink.recorder), 0);
}

static void meet_needs(struct run *run)
{
	bool has_names = true;

	vector_for_each(watch, &run->watches)
		if (!channel_is_silent(&watch->session->channel))
			has_names &= record_needs_meet(watch->needs);
	if (has_names)
		recorder_close_finished(run->capture->sink.recorder);
}

static void follow(struct run *run)
{
	const struct capture_options *options = run->capture->options;
	/* A local command writes to the terminal itself, across any status line. */
	bool shares_terminal =
		options->command && isatty(STDOUT_FILENO) &&
		transport_is_local(&vector_last(&run->capture->sessions)->channel.transport);

	run->start = clock_now();
	run->capture->while_waiting = read_all_arrivals;
	run->capture->reader = run;
	while (capture_is_running(run->capture)) {
		capture_wait(run->capture);
		meet_needs(run);
		vector_for_each(watch, &run->watches)
			crash_news_tell(watch->crashes);
		if (!shares_terminal)
			show_status(run);
	}
	read_all_arrivals(run);
	run->capture->while_waiting = NULL;
	run->capture->sink.has_reader = false;
	vector_for_each(watch, &run->watches)
		if (!run->capture->error.text[0])
			record_needs_meet_last(watch->needs);
	progress_end();
}

static double seconds_between(uint64_t from, uint64_t to)
{
	return (double)(to - MIN(from, to)) / SECOND;
}

static double recorded_seconds(const struct session *session)
{
	return seconds_between(session->run.started.time,
			       MAX(session->run.finished.time, session->run.last_mark));
}

static void summarize_flight(const struct session *session)
{
	double seconds = recorded_seconds(session);

	if (session->run.finished.time && seconds > 0)
		warn_user("%s: the agent used %.2f%% of one CPU for %.1f s", session->name,
			  100 * seconds_between(0, session->run.finished.agent_cpu_time) / seconds,
			  seconds);
}

static void summarize_losses(const struct run *run)
{
	VECTOR(struct target *) targets = {0};

	vector_for_each(watch, &run->watches) {
		size_t count;
		struct target *const *own = timeline_targets(watch->timeline, &count);

		if (count)
			vector_push(&targets, own[0]);
	}
	if (losses_summarize(targets.items, targets.count))
		capture_explain_losses(run->capture);
	vector_free(&targets);
}

static void summarize(struct run *run)
{
	const struct capture *capture = run->capture;
	AUTO(buffer_free) struct buffer text = {0};
	double seconds = 0;

	vector_for_each(watch, &run->watches) {
		size_t count;
		struct target *const *own = timeline_targets(watch->timeline, &count);

		crash_news_finish(watch->crashes);
		if (count)
			trigger_hits_summarize(watch->triggers, own[0]);
	}
	vector_for_each(session, &capture->sessions) {
		seconds = MAX(seconds, recorded_seconds(*session));
		if (request_keeps_data((*session)->options))
			summarize_flight(*session);
	}
	add_counts(&text, run);
	if (run->watches.count > 1)
		buffer_printf(&text, " from %zu targets", run->watches.count);
	if (capture->options->purpose != CAPTURE_EXTRACT)
		buffer_printf(&text, " in %.2f s", seconds);
	buffer_add_text(&text, "; wrote ");
	text_add_size(&text, recorder_bytes(capture->sink.recorder));
	buffer_add_text(&text, " to ");
	recorder_describe(capture->sink.recorder, &text);
	if (!capture->error.text[0])
		warn_user("%s", buffer_text(&text));
	summarize_losses(run);
}

static void free_run(struct run *run)
{
	vector_for_each(watch, &run->watches) {
		record_needs_free(watch->needs);
		trigger_hits_free(watch->triggers);
		crash_news_free(watch->crashes);
		timeline_close(watch->timeline);
	}
	vector_free(&run->watches);
	capture_free(run->capture);
}

int record_run(const struct capture_options *options, struct image_options *images, bool strict,
	       struct error *error)
{
	AUTO(free_run) struct run run = {.capture = capture_open(options, error)};

	if (!run.capture)
		return exit_status_of(error);
	run.capture->resolver = target_probe_resolver(images);
	run.capture->sink.has_reader = true;
	if (!capture_start(run.capture, error) || !open_watches(&run, images, error))
		return exit_status_of(error);
	follow(&run);
	bool whole = capture_finish(run.capture, error) &&
		     (options->purpose != CAPTURE_EXTRACT || extracted_release(run.capture, error));

	summarize(&run);
	if (!whole)
		return 1;
	if (strict && (run.lost || capture_lacks_counters(run.capture)))
		return EXIT_STRICT;
	return capture_command_status(run.capture);
}
