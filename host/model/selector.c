#include "host/model/selector.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/perf_flags.h"
#include "host/base/quantity.h"
#include "host/base/suggest.h"
#include "host/model/events.h"

static char yes, no;

static void add_trimmed(word_list *words, const char *start, const char *end)
{
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	if (start < end)
		vector_push(words, duplicate(start, (size_t)(end - start)));
}

/* With `terms`, a comma between slashes belongs to its word, as in cpu/event=1,umask=2/. */
static word_list split_list(const char *list, bool terms)
{
	word_list words = {0};
	bool in_terms = false;

	for (const char *start = list, *at = list; at; at = *at ? at + 1 : NULL) {
		in_terms ^= terms && *at == '/';
		if (!*at || (*at == ',' && !in_terms)) {
			add_trimmed(&words, start, at);
			start = at + 1;
		}
	}
	return words;
}

static void free_words(word_list *words)
{
	vector_for_each(word, words)
		free(*word);
	vector_free(words);
}

static bool glob_matches(const char *pattern, const char *name)
{
	return strcasecmp(pattern, name) == 0 || fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

static bool any_matches(const word_list *patterns, const char *name)
{
	vector_for_each(pattern, patterns) {
		if (glob_matches(*pattern, name))
			return true;
	}
	return false;
}

bool event_has_name(const struct event *event, const char *pattern)
{
	char stem[sizeof(((tw_PerfEvent *)NULL)->name)];
	const char *colon = strchr(event->name, ':');

	COPY_TEXT(stem, event->name);
	stem[strcspn(stem, ":/")] = '\0';
	return glob_matches(pattern, event->name) || glob_matches(pattern, stem) ||
	       (event->alias && glob_matches(pattern, event->alias)) ||
	       (colon && glob_matches(pattern, colon + 1));
}

static bool any_names(const word_list *patterns, const struct event *event)
{
	vector_for_each(pattern, patterns) {
		if (event_has_name(event, *pattern))
			return true;
	}
	return false;
}

/* A group's values come in its leader's records. */
static bool any_names_member(const word_list *patterns, const struct event *event)
{
	const tw_PerfAttr *attr = event->attr;

	if (!attr || !(attr->read_format & PERF_FORMAT_GROUP) ||
	    (attr->sample_period && !(attr->sample_type & PERF_SAMPLE_READ)))
		return false;
	vector_for_each(member, &((const struct event_state *)event)->members) {
		if (any_names(patterns, *member))
			return true;
	}
	return false;
}

static bool read_pids(struct selector *selector, const char *list, struct error *error)
{
	AUTO(free_words) word_list words = split_list(list, false);

	vector_for_each(word, &words) {
		uint64_t pid;

		if (!parse_count(*word, &pid) || pid > INT32_MAX)
			return fail_usage(error, "--pid: '%s' is not a process or thread id",
					  *word);
		map_put(&selector->pids, pid, &yes);
	}
	return !list || words.count || fail_usage(error, "--pid: the list is empty");
}

struct selector *selector_new(const struct selection *selection, struct error *error)
{
	struct selector *selector = NEW(struct selector);

	selector->selection = selection;
	selector->to = UINT64_MAX;
	selector->targets = split_list(selection->targets, false);
	selector->comms = split_list(selection->comms, false);
	selector->by_task = selection->pids || selection->comms;
	for (size_t i = 0; i < selection->event_count; i++)
		vector_push(&selector->patterns, split_list(selection->events[i].patterns, true));
	if (read_pids(selector, selection->pids, error))
		return selector;
	selector_free(selector);
	return NULL;
}

static void free_verdict(struct event_verdict *verdict)
{
	if (!verdict)
		return;
	vector_for_each(filter, &verdict->required)
		filter_free(*filter);
	vector_for_each(filter, &verdict->alternatives)
		filter_free(*filter);
	vector_free(&verdict->required);
	vector_free(&verdict->alternatives);
	free(verdict);
}

void selector_free(struct selector *selector)
{
	vector_for_each(verdict, &selector->verdicts)
		free_verdict(*verdict);
	vector_free(&selector->verdicts);
	vector_for_each(patterns, &selector->patterns)
		free_words(patterns);
	vector_free(&selector->patterns);
	free_words(&selector->targets);
	free_words(&selector->comms);
	map_free(&selector->pids, NULL);
	map_free(&selector->comm_verdicts, NULL);
	free(selector);
}

static bool mentions_comm(const char *expression)
{
	for (const char *at = expression; (at = strcasestr(at, "comm")); at++) {
		if ((at == expression || at[-1] != '_') && !isalpha((unsigned char)at[4]))
			return true;
	}
	return false;
}

/* NULL if the event lacks a field of the filter, and so cannot match it. */
static struct filter *bind_filter(struct selector *selector, const struct event *event,
				  const char *expression, struct event_verdict *verdict)
{
	struct error error = {.code = ENOENT};
	struct filter *filter =
		event->format ? filter_compile(event->format, expression, &error) : NULL;

	if (filter) {
		verdict->needs_comm |= mentions_comm(expression);
	} else if (error.code != ENOENT && !selector->failed) {
		selector->failed = true;
		fail_usage(&selector->error, "--filter: %s", error.text);
	}
	return filter;
}

static struct event_verdict *judge(struct selector *selector, const struct event *event)
{
	const struct selection *selection = selector->selection;
	struct event_verdict *verdict = NEW(struct event_verdict);
	bool any_patterns = false, named_whole = false, lacks_fields = false;

	for (size_t i = 0; i < selection->event_count; i++) {
		const char *expression = selection->events[i].filter;
		bool has_patterns = selection->events[i].patterns;
		bool named = any_names(&selector->patterns.items[i], event);

		any_patterns |= has_patterns;
		verdict->named |= named;
		if (has_patterns && !named &&
		    !any_names_member(&selector->patterns.items[i], event))
			continue;
		if (!expression) {
			named_whole |= has_patterns;
			continue;
		}
		struct filter *filter = bind_filter(selector, event, expression, verdict);

		selector->filter_tried |= !has_patterns;
		selector->filter_bound |= !has_patterns && filter;
		lacks_fields |= !has_patterns && !filter;
		if (filter && has_patterns)
			vector_push(&verdict->alternatives, filter);
		else if (filter)
			vector_push(&verdict->required, filter);
	}
	while (named_whole && verdict->alternatives.count)
		filter_free(verdict->alternatives.items[--verdict->alternatives.count]);
	verdict->named |= !any_patterns;
	verdict->possible =
		!lacks_fields && (!any_patterns || named_whole || verdict->alternatives.count);
	verdict->filtered = verdict->required.count || verdict->alternatives.count;
	return verdict;
}

const struct event_verdict *selector_verdict(struct selector *selector, const struct event *event)
{
	struct event_verdict **verdict = vector_slot(&selector->verdicts, event->index);

	if (!*verdict)
		*verdict = judge(selector, event);
	return *verdict;
}

bool verdict_matches(const struct event_verdict *verdict, struct bytes payload, int cpu,
		     const char *comm)
{
	vector_for_each(filter, &verdict->required) {
		if (!filter_matches(*filter, payload, cpu, comm))
			return false;
	}
	vector_for_each(filter, &verdict->alternatives) {
		if (filter_matches(*filter, payload, cpu, comm))
			return true;
	}
	return !verdict->alternatives.count;
}

bool selector_wants_place(const struct selector *selector, const struct target *target, int cpu)
{
	const struct cpuset *cpus = selector->selection->cpus;

	return (!cpus || cpu < 0 || cpuset_has(cpus, cpu)) &&
	       (!selector->targets.count || any_matches(&selector->targets, target->name));
}

/* The kernel keeps only the start of a long name, so a user's whole name matches that too. */
static bool names_task(const word_list *patterns, const char *comm)
{
	vector_for_each(pattern, patterns) {
		if (strlen(comm) == TASK_NAME_SIZE - 1 && starts_with(*pattern, comm))
			return true;
	}
	return any_matches(patterns, comm);
}

bool selector_wants_task(struct selector *selector, const struct record *record)
{
	if (selector->pids.count && !map_get(&selector->pids, (uint32_t)record->tid) &&
	    !map_get(&selector->pids, (uint32_t)record->pid))
		return false;
	if (!selector->comms.count)
		return true;
	if (!record->comm)
		return false;
	char *verdict = map_get(&selector->comm_verdicts, (uintptr_t)record->comm);

	if (!verdict) {
		verdict = names_task(&selector->comms, record->comm) ? &yes : &no;
		map_put(&selector->comm_verdicts, (uintptr_t)record->comm, verdict);
	}
	return verdict == &yes;
}

bool selector_wants(struct selector *selector, const struct record *record)
{
	if (record->time < selector->from || record->time > selector->to ||
	    !selector_wants_place(selector, record->target, record->cpu))
		return false;
	if (record->type == RECORD_LOST)
		return true;
	if (selector->selection->cpus && record->cpu < 0)
		return false;
	if (selector->by_task && !selector_wants_task(selector, record))
		return false;
	if (!record->event || !selector->selection->event_count)
		return true;
	const struct event_verdict *verdict = selector_verdict(selector, record->event);

	return verdict->possible &&
	       (!verdict->filtered ||
		verdict_matches(verdict, record->payload, record->cpu, record->comm));
}

static bool fail_unmatched(const char *kind, const struct suggestion *suggestion,
			   struct error *error)
{
	if (suggestion->best)
		return fail_usage(error, "the recording has no %s '%s'; did you mean '%s'?", kind,
				  suggestion->typed, suggestion->best);
	return fail_usage(error, "the recording has no %s '%s'; `tracewire info` lists its %ss",
			  kind, suggestion->typed, kind);
}

static bool check_target(const char *pattern, struct target *const *targets, size_t count,
			 struct error *error)
{
	struct suggestion suggestion = {.typed = pattern};

	for (size_t i = 0; i < count; i++) {
		if (glob_matches(pattern, targets[i]->name))
			return true;
		suggestion_offer(&suggestion, targets[i]->name);
	}
	return fail_unmatched("target", &suggestion, error);
}

static bool binds(const struct event *event, const char *expression, struct error *error)
{
	if (!event->format)
		return fail(error, "%s is a counter, which has no fields", event->name);
	struct filter *filter = filter_compile(event->format, expression, error);

	if (filter)
		filter_free(filter);
	return filter;
}

static bool check_events(const char *pattern, const char *expression, struct target *const *targets,
			 size_t count, struct error *error)
{
	struct suggestion suggestion = {.typed = pattern};
	struct error refusal = {0};

	for (size_t i = 0; i < count; i++) {
		vector_for_each(event, &targets[i]->events) {
			if (event_has_name(*event, pattern) &&
			    (!expression || binds(*event, expression, &refusal)))
				return true;
		}
	}
	if (refusal.text[0])
		return fail_usage(error, "--filter: %s", refusal.text);
	for (size_t i = 0; i < count; i++) {
		vector_for_each(event, &targets[i]->events) {
			suggestion_offer(&suggestion, (*event)->name);
			if ((*event)->format) {
				suggestion_offer(&suggestion, (*event)->format->name);
				suggestion_offer(&suggestion, (*event)->format->system);
			}
		}
	}
	return fail_unmatched("event", &suggestion, error);
}

bool selector_check(struct selector *selector, struct target *const *targets, size_t count,
		    struct error *error)
{
	vector_for_each(pattern, &selector->targets) {
		if (!check_target(*pattern, targets, count, error))
			return false;
	}
	for (size_t i = 0; i < selector->patterns.count; i++) {
		vector_for_each(pattern, &selector->patterns.items[i]) {
			if (!check_events(*pattern, selector->selection->events[i].filter, targets,
					  count, error))
				return false;
		}
	}
	return true;
}

bool selector_is_sound(const struct selector *selector, bool at_end, struct error *error)
{
	if (selector->failed) {
		*error = selector->error;
		return false;
	}
	if (at_end && selector->filter_tried && !selector->filter_bound)
		return fail_usage(error,
				  "--filter: no recorded event has all the fields that it "
				  "names; `tracewire report --format jsonl` shows the fields");
	return true;
}
