#include "host/views/sched/sched.h"

#include "host/base/text.h"

static bool any_switches(const struct schedule *schedule, struct target *const *targets,
			 size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (schedule_has_switches(schedule, targets[i]))
			return true;
	}
	return false;
}

static bool print_summary(struct analysis *analysis, const struct sched_summary *summary,
			  const struct sched_options *options, struct error *error)
{
	size_t count, shown = 0;
	struct target *const *targets = timeline_targets(analysis->timeline, &count);

	if (!any_switches(summary->schedule, targets, count) && !analysis->selection->time)
		return analysis->failed ||
		       fail(error, "%s has no sched_switch events; record with -e sched",
			    analysis->input_name);
	vector_for_each(target, &summary->targets) {
		if (!*target)
			continue;
		if (options->jsonl) {
			sched_add_jsonl(&analysis->output->buffer, summary, *target);
		} else {
			buffer_fill(&analysis->output->buffer, '\n', shown > 0);
			sched_print_text(analysis->output, summary, *target, count > 1);
		}
		shown++;
	}
	if (!shown)
		warn_user("no scheduling in %s matches the selectors", analysis->input_name);
	return true;
}

bool sched_view(struct analysis *analysis, void *settings, struct error *error)
{
	const struct sched_options *options = settings;
	const struct sched_summary *summary =
		sched_summary_attach(analysis, options->worst_count, options->order);

	analysis_run(analysis);
	return print_summary(analysis, summary, options, error);
}
