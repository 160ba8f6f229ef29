#include "host/views/why/why.h"

#include "host/base/text.h"

/* What a recording lacks that `record --latency` would have given. */
static void list_gaps(struct buffer *gaps, const struct history *history,
		      const struct target *target)
{
	const struct {
		bool has;
		const char *gives;
	} parts[] = {
		{sched_event_is_known(target, SCHED_EVENT_WAKE), "who woke whom"},
		{history_target(history, target)->has_stacks, "stacks"},
		{sched_event_is_known(target, SCHED_EVENT_TIMER_START), "late timers"},
		{sched_event_is_known(target, SCHED_EVENT_SOFTIRQ_ENTRY), "interrupts"},
		{sched_event_is_known(target, SCHED_EVENT_IO_DONE), "block I/O"},
		{sched_event_is_known(target, SCHED_EVENT_WORK_ENTRY), "work queues"},
		{sched_event_is_known(target, SCHED_EVENT_IDLE_ENTRY), "idle states"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!parts[i].has)
			buffer_printf(gaps, "%s%s", gaps->size ? ", " : "", parts[i].gives);
	}
}

/* False if no target has the scheduler's events. */
static bool advise(const struct analysis *analysis, const struct history *history)
{
	size_t count;
	struct target *const *targets = timeline_targets(analysis->timeline, &count);
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		AUTO(buffer_free) struct buffer gaps = {0};

		if (!schedule_has_switches(history->schedule, targets[i]))
			continue;
		any = true;
		list_gaps(&gaps, history, targets[i]);
		if (gaps.size)
			warn_user("%s: `record --latency` would add: %s",
				  count > 1 ? targets[i]->name : analysis->input_name,
				  buffer_text(&gaps));
	}
	return any;
}

static void explain_silence(const struct analysis *analysis, const struct why_options *options)
{
	if (options->delays.span)
		warn_user(
			"no span of a thread in %s matches '%s' and the selectors; `tracewire spans` lists them",
			analysis->input_name, options->delays.span);
	else
		warn_user("no delay in %s matches the selectors", analysis->input_name);
}

bool why_view(struct analysis *analysis, void *settings, struct error *error)
{
	struct why_options *options = settings;
	size_t target_count;

	if (!options->delays.count)
		options->delays.count = delays_explain_range(analysis->selection, &options->delays)
						? WHY_MAX_COUNT
						: WHY_DEFAULT_COUNT;
	const struct delays *delays = delays_attach(analysis, &options->delays);

	analysis_run(analysis);
	timeline_targets(analysis->timeline, &target_count);
	if (!advise(analysis, delays->history))
		return analysis->failed ||
		       fail(error, "%s has no sched_switch events; record with --latency",
			    analysis->input_name);
	vector_for_each(delay, &delays->worst) {
		if (options->jsonl) {
			why_add_jsonl(&analysis->output->buffer, delay);
		} else {
			buffer_fill(&analysis->output->buffer, '\n', delay != delays->worst.items);
			why_print_text(analysis->output, delay,
				       (struct why_style){delays->is_range, options->stacks,
							  target_count > 1});
		}
		output_pace(analysis->output);
	}
	if (!delays->worst.count)
		explain_silence(analysis, options);
	return true;
}
