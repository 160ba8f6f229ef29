#pragma once

#include "host/analyses/analysis.h"
#include "host/analyses/calls/calls.h"

enum {
	DEFAULT_SYNTHESIZED_FRAMES = 16,
	MAX_SYNTHESIZED_FRAMES = 1024
};

/*
 * For a view, before the first record: analysis_next then gives the sink the call trees that the
 * selectors pass, the last ones just before it returns NULL. The result is the analysis's own.
 */
struct calls *analysis_watch_calls(struct analysis *analysis, call_tree_sink *sink, void *context);
/* The same for a view that adds up durations, which are then the parts within the selected time. */
struct calls *analysis_sum_calls(struct analysis *analysis, call_tree_sink *sink, void *context);

/* The rest is for the analysis itself, and all but the first two need analysis->call_feed. */

/* The max-stack that lets `frames` through. 0 is the default. Says so if it was raised. */
unsigned call_feed_raise_max_stack(unsigned max_stack, unsigned frames);
/* Events inside a graph get stacks of up to `frames` kernel frames, within max_stack. */
void call_feed_synthesize(struct analysis *analysis, unsigned frames, unsigned max_stack);
/* False if the view is not to see the record. */
bool call_feed_add(struct analysis *analysis, const struct record *record);
/* Live, now and then: gives the sink what has waited long for its call to return. */
void call_feed_tick(struct analysis *analysis);
void call_feed_end(struct analysis *analysis);
/* Puts the graph's kernel frames in place of any that were recorded. */
struct stack call_feed_stack(struct analysis *analysis, const struct record *record,
			     struct stack recorded);
/* Takes NULL. */
void call_feed_free(struct call_feed *feed);
