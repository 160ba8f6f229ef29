#include "host/views/spans/checks.h"

#include "host/base/suggest.h"
#include "host/model/selector.h"

/* What the events that a pattern names say of one field. */
struct field_search {
	struct suggestion event, field;
	bool found_event, found_field;
};

static void search_event(struct field_search *search, const struct event *event)
{
	size_t count;

	if (!event->format)
		return;
	suggestion_offer(&search->event, event->name);
	suggestion_offer(&search->event, event->format->name);
	if (!event_has_name(event, search->event.typed))
		return;
	const struct field *fields = format_fields(event->format, &count);
	const struct field *field = format_field(event->format, search->field.typed);

	search->found_event = true;
	search->found_field |= field && field->kind != FIELD_ARRAY;
	for (size_t i = 0; i < count; i++) {
		if (fields[i].kind != FIELD_ARRAY)
			suggestion_offer(&search->field, fields[i].name);
	}
}

static struct field_search find_field(const struct analysis *analysis, const char *pattern,
				      const char *field)
{
	struct field_search search = {.event.typed = pattern, .field.typed = field};
	size_t count;
	struct target *const *targets = timeline_targets(analysis->timeline, &count);

	for (size_t i = 0; i < count; i++) {
		vector_for_each(event, &targets[i]->events)
			search_event(&search, *event);
	}
	return search;
}

static bool fail_missing(const char *option, const char *lack, const struct suggestion *name,
			 const char *advice, struct error *error)
{
	if (name->best)
		return fail_usage(error, "%s: %s '%s'; did you mean '%s'?", option, lack,
				  name->typed, name->best);
	return fail_usage(error, "%s: %s '%s'; %s", option, lack, name->typed, advice);
}

#define FIELD_ADVICE "`tracewire report --format jsonl` shows the fields"

static bool check_edge(const struct analysis *analysis, const char *option, const char *pattern,
		       const char *key, struct error *error)
{
	struct field_search search = find_field(analysis, pattern, key ?: "");
	AUTO_FREE char *lack = format_text("%s has no number or string", pattern);

	if (!search.found_event)
		return fail_missing(option, "the recording has no event", &search.event,
				    "record it with -e", error);
	return !key || search.found_field || strcmp(key, "cpu") == 0 ||
	       fail_missing("--key", lack, &search.field, FIELD_ADVICE, error);
}

bool spans_check_names(const struct analysis *analysis, const struct spans_settings *settings,
		       struct error *error)
{
	const struct custom_rule *custom = &settings->analysis.custom;

	if (custom->from &&
	    (!check_edge(analysis, "--from", custom->from, custom->from_key, error) ||
	     !check_edge(analysis, "--to", custom->to, custom->to_key, error)))
		return false;
	for (size_t i = 0; i < settings->key_count; i++) {
		if (group_key_named(settings->keys[i]) != KEY_FIELD)
			continue;
		struct field_search search = find_field(analysis, "*", settings->keys[i]);

		if (!search.found_field)
			return fail_missing("--by", "no recorded event has a number or string",
					    &search.field, FIELD_ADVICE, error);
	}
	return true;
}

bool spans_fail_without_any(const struct analysis *analysis, const struct spans_settings *settings,
			    struct error *error)
{
	static const char *const options[SPAN_KIND_COUNT] = {
		[SPAN_SYSCALL] = "-e raw_syscalls",
		[SPAN_BLOCK] = "-e block",
		[SPAN_IRQ] = "-e 'irq_handler_*'",
		[SPAN_SOFTIRQ] = "-e 'softirq_*'",
		[SPAN_WORKQUEUE] = "-e workqueue",
		[SPAN_TIMER] = "-e '*timer_expire_*'",
		[SPAN_FUNCTION] = "-e PROBE/span/, --graph FUNCTION",
		[SPAN_MARKER] = "-e marker",
	};
	unsigned kinds = settings->counters ? 1U << SPAN_MARKER : settings->analysis.kinds ?: ~0U;
	AUTO(buffer_free) struct buffer advice = {0};

	for (enum span_kind kind = 0; kind < SPAN_KIND_COUNT; kind++) {
		if (kinds & 1U << kind && options[kind])
			buffer_printf(&advice, "%s%s", advice.size ? ", " : "", options[kind]);
	}
	return fail(error, "%s has no %s; record %s %s", analysis->input_name,
		    settings->counters ? "counters, which are markers such as C|PID|NAME|VALUE"
		    : settings->analysis.kinds ? "spans of that kind"
					       : "spans",
		    strchr(buffer_text(&advice), ',') ? "with one of" : "with",
		    advice.size ? advice.data : "-e for the events of --from and --to");
}
