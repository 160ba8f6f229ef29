#include "host/views/info/facts.h"

bool info_lists_event(const struct info_facts *facts, const struct event *event)
{
	return event->count || event->attr ||
	       (!timeline_input(facts->timeline, 1) &&
		timeline_input(facts->timeline, 0)->recording.version[0] &&
		!starts_with(event->name, "ftrace:"));
}

bool info_view(struct analysis *analysis, void *settings, struct error *error)
{
	struct info_facts facts = {.timeline = analysis->timeline, .first_time = UINT64_MAX};

	(void)error;
	analysis->accepts_ticks = true;
	for (const struct record *record; (record = analysis_next(analysis));) {
		facts.first_time = MIN(facts.first_time, record->time);
		facts.last_time = MAX(facts.last_time, record->time);
		facts.tick_clock = facts.tick_clock ?: record->target->tick_clock;
		/* Only unwinding shows which images matter. */
		analysis_stack(analysis, record);
	}
	facts.targets = timeline_targets(analysis->timeline, &facts.target_count);
	for (size_t i = 0; i < facts.target_count; i++) {
		vector_for_each(event, &facts.targets[i]->events)
			facts.records += (*event)->count;
	}
	facts.images = images_status(analysis->images, &facts.image_count);
	if (((const struct info_settings *)settings)->json)
		info_print_json(&analysis->output->buffer, &facts);
	else
		info_print_text(&analysis->output->buffer, &facts);
	return true;
}
