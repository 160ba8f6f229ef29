#include "host/cli/trigger_hits.h"

#include <inttypes.h>

#include "common/late_wakeup.h"
#include "host/base/text.h"
#include "host/capture/request/event_catalog.h"
#include "host/decode/filter.h"
#include "host/model/target_state.h"
#include "host/views/cells.h"

struct event_triggers {
	bool known;
	VECTOR(struct filter *) filters; /* NULL for a trigger that has none */
};

struct hit {
	uint64_t time;
	const char *what;
};

struct trigger_hits {
	const struct session *session;
	VECTOR(struct event_triggers) by_event;
	VECTOR(struct hit) hits;
	struct interner descriptions;
};

struct trigger_hits *trigger_hits_new(const struct session *session)
{
	struct trigger_hits *hits = NEW(struct trigger_hits);

	hits->session = session;
	return hits;
}

static bool names(const struct event_spec *trigger, const struct event *event)
{
	if (trigger->symbol)
		return event->alias && strcmp(event->alias, trigger->text) == 0;
	return catalog_matches(trigger->pattern, event->name);
}

static void find_triggers(const struct trigger_hits *hits, const struct event *event,
			  struct event_triggers *found)
{
	struct error unused;

	found->known = true;
	vector_for_each(trigger, &hits->session->options->triggers.specs) {
		if (!names(trigger, event))
			continue;
		struct filter *filter =
			trigger->filter ? filter_compile(event->format, trigger->filter, &unused)
					: NULL;

		if (filter || !trigger->filter)
			vector_push(&found->filters, filter);
	}
}

static const char *describe(struct trigger_hits *hits, const struct record *record)
{
	const struct event *event = record->event;

	if (strcmp(event->name, LATE_WAKEUP_EVENT) != 0)
		return event->name;
	const struct field *comm = format_field(event->format, "comm");
	const struct field *tid = format_field(event->format, "pid");
	const struct field *latency = format_field(event->format, "latency");

	if (!comm || !tid || !latency)
		return event->name;
	AUTO(buffer_free) struct buffer text = {0};
	struct bytes name = field_bytes(comm, record->payload);

	buffer_add(&text, name.data, name.size);
	buffer_printf(&text, "-%d, which ran ", (int)field_number(tid, record->payload));
	cell_duration(&text, field_number(latency, record->payload));
	ADD_LITERAL(&text, " after its wake-up,");
	return intern_text(&hits->descriptions, buffer_text(&text));
}

void trigger_hits_note(struct trigger_hits *hits, const struct record *record)
{
	if (!hits->session->options->triggers.specs.count || !record->event ||
	    !record->event->format)
		return;
	struct event_triggers *triggers = vector_slot(&hits->by_event, record->event->index);

	if (!triggers->known)
		find_triggers(hits, record->event, triggers);
	vector_for_each(filter, &triggers->filters) {
		if (!*filter || filter_matches(*filter, record->payload, record->cpu, record->comm))
			vector_push(&hits->hits,
				    (struct hit){record->time, describe(hits, record)});
	}
}

static const struct hit *first_between(const struct trigger_hits *hits, uint64_t from, uint64_t to)
{
	vector_for_each(hit, &hits->hits) {
		if (hit->time >= from && hit->time <= to)
			return hit;
	}
	return NULL;
}

static double seconds_between(uint64_t from, uint64_t to)
{
	return (double)(to - MIN(from, to)) / SECOND;
}

void trigger_hits_summarize(const struct trigger_hits *hits, struct target *target)
{
	struct target_clock *clock = &target->state->clock;
	uint64_t armed = 0;

	vector_for_each(window, &hits->session->windows.ended) {
		uint64_t to = clock_to_common(clock, window->to);
		uint64_t noticed = MIN(clock_to_common(clock, window->fired), to);
		const struct hit *hit = first_between(hits, armed, noticed);
		uint64_t fired = hit ? hit->time : noticed;
		AUTO(buffer_free) struct buffer cause = {0};

		if (hit) {
			buffer_add_text(&cause, "; it was ");
			text_add_printable_string(&cause, hit->what);
			buffer_printf(&cause, " at %" PRIu64 ".%06" PRIu64, fired / SECOND,
				      fired % SECOND / MICROSECOND);
		}
		warn_user("%s: kept %.3f s before the trigger and %.3f s after it%s",
			  hits->session->name,
			  seconds_between(clock_to_common(clock, window->from), fired),
			  seconds_between(fired, to), buffer_text(&cause));
		armed = to;
	}
}

void trigger_hits_free(struct trigger_hits *hits)
{
	vector_for_each(triggers, &hits->by_event) {
		vector_for_each(filter, &triggers->filters)
			filter_free(*filter);
		vector_free(&triggers->filters);
	}
	vector_free(&hits->by_event);
	vector_free(&hits->hits);
	interner_free(&hits->descriptions);
	free(hits);
}
