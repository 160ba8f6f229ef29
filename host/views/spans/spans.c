#include "host/views/spans/spans.h"

#include <inttypes.h>

#include "host/base/terminal.h"
#include "host/base/text.h"
#include "host/views/spans/checks.h"
#include "host/views/spans/judge.h"
#include "host/views/spans/printer.h"

/* Printed as it is admitted, since its records do not last. */
struct slow_span {
	uint64_t duration;
	struct buffer text;
};

struct view {
	struct analysis *analysis;
	struct spans_settings *settings;
	const struct spans_printer *printer;
	struct spans_style style;
	struct spans *spans;
	struct span_summary summary;
	VECTOR(struct slow_span) slowest; /* longest first */
	struct interval interval;
	uint64_t unpaired; /* among those that --list leaves out */
	bool is_old, found_any, printed_any;
};

static const struct spans_style *style_of(struct view *view)
{
	size_t count;

	timeline_targets(view->analysis->timeline, &count);
	view->style.names_targets = count > 1;
	return &view->style;
}

/* An empty line parts one table from the next. */
static struct buffer *start_table(struct view *view)
{
	struct buffer *out = &view->analysis->output->buffer;

	if (view->printed_any && !view->settings->jsonl)
		buffer_add_char(out, '\n');
	view->printed_any = true;
	return out;
}

static void start_list(struct view *view)
{
	struct buffer *out = start_table(view);

	if (view->printer->heading)
		view->printer->heading(out, style_of(view));
}

static void print_span(struct view *view, struct buffer *out, const struct span *span)
{
	view->printer->span(out, style_of(view), span, spans_stack(view->spans, span));
}

static void keep_if_slow(struct view *view, const struct span *span)
{
	size_t at = view->slowest.count;

	if (at < view->settings->worst)
		vector_push(&view->slowest, (struct slow_span){0});
	else if (span->duration <= view->slowest.items[--at].duration)
		return;
	struct slow_span *slowest = view->slowest.items;
	struct slow_span kept = {span->duration, slowest[at].text};

	kept.text.size = 0;
	print_span(view, &kept.text, span);
	for (; at && slowest[at - 1].duration < kept.duration; at--)
		slowest[at] = slowest[at - 1];
	slowest[at] = kept;
}

static void take_span(void *context, const struct span *span)
{
	struct view *view = context;
	const struct spans_settings *settings = view->settings;
	bool paired = span->outcome == SPAN_PAIRED;

	view->found_any = true;
	if (!span->selected || (paired && span->duration < settings->shortest))
		return;
	if (settings->list)
		view->unpaired += !paired;
	else
		span_summary_add(&view->summary, span);
	if (paired && settings->worst && !view->is_old) {
		keep_if_slow(view, span);
	} else if (paired && settings->list) {
		if (!view->printed_any)
			start_list(view);
		print_span(view, &view->analysis->output->buffer, span);
		output_pace(view->analysis->output);
	}
}

static void take_counter(void *context, const struct span_counter *counter)
{
	struct view *view = context;

	view->found_any = true;
	span_summary_add_counter(&view->summary, counter);
}

static void compare(struct view *view)
{
	struct span_comparison *comparison = &view->settings->comparison;

	span_comparison_add(comparison, &view->summary, view->is_old);
	if (view->is_old || !comparison->groups.count)
		return;
	span_comparison_sort(comparison);
	view->printer->changes(start_table(view), style_of(view), &view->summary);
	spans_judge(view->settings, view->analysis->timeline);
}

/* Prints what has been gathered, and forgets it. */
static void print_results(struct view *view)
{
	struct span_summary *summary = &view->summary;

	span_summary_sort(summary);
	if (view->settings->old_file)
		compare(view);
	else if (summary->groups.count)
		view->printer->summary(start_table(view), style_of(view), summary, view->interval);
	if (summary->counters.count)
		view->printer->counters(start_table(view), style_of(view), summary, view->interval);
	if (view->slowest.count)
		start_list(view);
	vector_for_each(slow, &view->slowest) {
		buffer_add(&view->analysis->output->buffer, slow->text.data, slow->text.size);
		buffer_free(&slow->text);
	}
	vector_free(&view->slowest);
	span_summary_clear(summary);
}

/* A span counts in the interval in which it ends. */
static void pass_time(struct view *view, uint64_t now)
{
	struct interval *interval = &view->interval;
	uint64_t length = view->settings->interval;

	if (now < interval->to)
		return;
	if (interval->to) {
		spans_flush(view->spans);
		print_results(view);
		output_pace(view->analysis->output);
		now -= (now - interval->to) % length;
	}
	*interval = (struct interval){now, now + MIN(length, UINT64_MAX - now)};
}

static bool follow_record(void *view, const struct record *record, bool selected)
{
	if (selected || ((struct view *)view)->interval.to)
		pass_time(view, record->time);
	return true;
}

static void follow_clock(void *context)
{
	struct view *view = context;

	if (view->interval.to)
		pass_time(view, timeline_given_until(view->analysis->timeline));
}

static void attach(struct view *view)
{
	const struct spans_settings *settings = view->settings;
	struct span_options options = settings->analysis;

	if (settings->interval)
		analysis_attach(view->analysis, (struct consumer){.context = view,
								  .wants = WANTS_ALL,
								  .add = follow_record,
								  .tick = follow_clock});
	options.stacks = settings->worst || settings->list;
	view->spans = spans_attach(view->analysis, &options);
	spans_listen(view->spans,
		     (struct span_listener){.ended = settings->counters ? NULL : take_span,
					    .counter = settings->counters ? take_counter : NULL,
					    .context = view});
}

/* A live source tells of its events only as it is read. */
static bool read_live(struct view *view, struct error *error)
{
	bool more = analysis_next(view->analysis);

	if (!view->analysis->failed && !spans_check_names(view->analysis, view->settings, error))
		return false;
	while (more)
		more = analysis_next(view->analysis);
	if (!view->found_any)
		warn_user("no %s while the target was traced",
			  view->settings->counters ? "counter was set" : "span began or ended");
	return true;
}

static bool read_file(struct view *view, struct error *error)
{
	if (!spans_check_names(view->analysis, view->settings, error))
		return false;
	analysis_run(view->analysis);
	return view->found_any || spans_fail_without_any(view->analysis, view->settings, error);
}

static bool read_spans(struct analysis *analysis, struct spans_settings *settings, bool is_old,
		       struct error *error)
{
	struct view view = {
		.analysis = analysis,
		.settings = settings,
		.printer = settings->jsonl ? &spans_as_jsonl : &spans_as_text,
		.style = {.settings = settings, .colour = analysis->output->colour},
		.is_old = is_old,
	};

	span_summary_init(&view.summary, settings->keys, settings->key_count);
	attach(&view);
	bool good = timeline_input(analysis->timeline, 0)->source->live ? read_live(&view, error)
									: read_file(&view, error);

	print_results(&view);
	if (view.unpaired) {
		output_flush(analysis->output);
		warn_user("spans that are not listed, since they have no length: %" PRIu64
			  "; the summary counts them as unpaired",
			  view.unpaired);
	}
	return good;
}

bool spans_read_old(struct analysis *analysis, void *settings, struct error *error)
{
	return read_spans(analysis, settings, true, error);
}

bool spans_view(struct analysis *analysis, void *settings, struct error *error)
{
	return read_spans(analysis, settings, false, error);
}
