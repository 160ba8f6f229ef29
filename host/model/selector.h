/* Decides which records the options -t, -C, -p, -e, --filter and the like select. */
#pragma once

#include "host/decode/filter.h"
#include "host/model/target_state.h"
#include "host/model/timeline.h"

/* What a selection says about one kind of event. */
struct event_verdict {
	bool possible;
	bool named; /* itself, not only as the leader of a group that is */
	bool filtered;
	bool needs_comm; /* a filter looks at the task's name, which is known only in time order */
	VECTOR(struct filter *) required;     /* all must match */
	VECTOR(struct filter *) alternatives; /* one must match, if there are any */
};

typedef VECTOR(char *) word_list;

/* A selection, parsed. */
struct selector {
	const struct selection *selection;
	word_list targets, comms;
	VECTOR(word_list) patterns; /* for each of the selection's events */
	struct map pids;
	bool by_task;
	uint64_t from, to;
	VECTOR(struct event_verdict *) verdicts; /* by event index */
	struct map comm_verdicts;
	/* Of the filters that name no event. */
	bool filter_tried, filter_bound;
	bool failed;
	struct error error;
};

struct selector *selector_new(const struct selection *selection, struct error *error);
/* Refuses a selector that names a target or an event which the recording lacks. */
bool selector_check(struct selector *selector, struct target *const *targets, size_t count,
		    struct error *error);
/* False if a filter was malformed or, at the end, fitted no event. */
bool selector_is_sound(const struct selector *selector, bool at_end, struct error *error);
void selector_free(struct selector *selector);

/* By full name, alias, system, name within the system, or a counter's name without modifiers. */
bool event_has_name(const struct event *event, const char *pattern);
const struct event_verdict *selector_verdict(struct selector *selector, const struct event *event);
bool verdict_matches(const struct event_verdict *verdict, struct bytes payload, int cpu,
		     const char *comm);
/* A CPU of -1 passes. */
bool selector_wants_place(const struct selector *selector, const struct target *target, int cpu);
bool selector_wants_task(struct selector *selector, const struct record *record);
bool selector_wants(struct selector *selector, const struct record *record);
