/* The table of which events begin and end which spans, bound to a recording's events. */
#pragma once

#include "host/analyses/spans/edge.h"
#include "host/images/images.h"

enum {
	/* An event may end a custom span, begin the next, and have a rule of the table. */
	MAX_EDGES = 3
};

/* Set the first three, and leave the rest zero. */
struct span_rules {
	unsigned kinds;
	const struct custom_rule *custom;
	struct images *images; /* for the names of kernel functions; may be NULL */

	struct interner names;
	VECTOR(struct event_roles *) by_event;
	struct map families;
};

/* Whether the table has a rule that may apply. */
bool span_rules_know(const struct event *event);
/* Adds to a list for -e the events that a kind of span needs, with no stacks for its ends. */
void span_rules_add_events(struct buffer *out, enum span_kind kind);
/* Of an event's record. Returns how many edges it is. */
size_t span_rules_read(struct span_rules *rules, const struct record *record,
		       struct edge edges[MAX_EDGES]);
void span_rules_free(struct span_rules *rules);
