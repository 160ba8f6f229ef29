#pragma once

#include "host/base/output.h"
#include "host/model/timeline.h"
#include "host/unwind/stack.h"

/* What every view and export works from. */
struct analysis {
	struct timeline *timeline;
	const struct selection *selection;
	struct images *images;
	struct unwinder *unwinder;
	struct output *output;
	const char *input_name;
	bool failed; /* reading stopped early; `error` says why, after the view has shown the rest
		      */
	struct error error;
	struct call_feed *call_feed; /* NULL unless function graphs are being followed */
	bool reads_everything;
	bool accepts_ticks; /* set by a view that measures no time: see target.tick_clock */
	struct analysis_state *state;
};

/* With the timeline, the images and the output set; max_stack is as for unwinder_new. */
void analysis_start(struct analysis *analysis, unsigned max_stack);
/* Frees what analysis_start made. */
void analysis_finish(struct analysis *analysis);
/* Before the first record, for a view that needs them all and calls timeline_selects itself. */
void analysis_read_everything(struct analysis *analysis);
/* NULL at the end. Shows progress, and flushes the output while a live source is idle. */
const struct record *analysis_next(struct analysis *analysis);
/* The record's stack, as unwinder_stack gives it, or one synthesized from a function graph. */
struct stack analysis_stack(struct analysis *analysis, const struct record *record);
