#include "host/views/info/facts.h"

#include "host/base/text.h"
#include "host/views/crash.h"

bool info_lists_event(const struct info_facts *facts, const struct event *event)
{
	return event->count || event->attr ||
	       (!timeline_input(facts->timeline, 1) &&
		timeline_input(facts->timeline, 0)->recording.version[0] &&
		!starts_with(event->name, "ftrace:"));
}

static void add_crash(struct buffer *out, struct analysis *analysis, bool json, struct crash *crash)
{
	struct stack stack = analysis_stack(analysis, &crash->record);

	if (json) {
		crash_print_json(out, crash, stack);
	} else {
		ADD_LITERAL(out, "\nCrash on ");
		text_add_printable_string(out, crash->record.target->name);
		ADD_LITERAL(out, ": ");
		crash_print_text(out, analysis, crash, stack);
	}
	crash_free(crash);
}

bool info_view(struct analysis *analysis, void *settings, struct error *error)
{
	struct info_facts facts = {.timeline = analysis->timeline, .first_time = UINT64_MAX};
	bool json = ((const struct info_settings *)settings)->json;
	struct crashes *crashes = crashes_new();

	(void)error;
	analysis->accepts_ticks = true;
	for (const struct record *record; (record = analysis_next(analysis));) {
		struct crash *crash = crashes_add(crashes, record);

		facts.first_time = MIN(facts.first_time, record->time);
		facts.last_time = MAX(facts.last_time, record->time);
		facts.tick_clock = facts.tick_clock ?: record->target->tick_clock;
		/* Only unwinding shows which images matter. */
		if (!crash || !crash->record.stack)
			analysis_stack(analysis, record);
		if (crash)
			add_crash(&facts.crashes, analysis, json, crash);
	}
	crashes_free(crashes);
	facts.targets = timeline_targets(analysis->timeline, &facts.target_count);
	for (size_t i = 0; i < facts.target_count; i++) {
		vector_for_each(event, &facts.targets[i]->events)
			facts.records += (*event)->count;
	}
	facts.images = images_status(analysis->images, &facts.image_count);
	if (json)
		info_print_json(&analysis->output->buffer, &facts);
	else
		info_print_text(&analysis->output->buffer, &facts);
	buffer_free(&facts.crashes);
	return true;
}
