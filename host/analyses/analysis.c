#include "host/analyses/analysis.h"

#include "host/analyses/call_feed.h"
#include "host/base/terminal.h"
#include "host/images/kernel/given_kallsyms.h"

enum {
	WORK_PER_UPDATE = 4096,
	WORK_PER_STACK = 16
};

#define LIVE_FLUSH_INTERVAL (100 * MILLISECOND)

struct analysis_state {
	bool live, ended;
	unsigned work;
	uint64_t last_flush;
};

void analysis_start(struct analysis *analysis, unsigned max_stack)
{
	analysis->unwinder = unwinder_new(analysis->images, max_stack);
	analysis->state = NEW(struct analysis_state);
	analysis->state->live = timeline_input(analysis->timeline, 0)->source->live;
}

void analysis_finish(struct analysis *analysis)
{
	call_feed_free(analysis->call_feed);
	unwinder_free(analysis->unwinder);
	free(analysis->state);
}

void analysis_read_everything(struct analysis *analysis)
{
	analysis->reads_everything = true;
	timeline_read_everything(analysis->timeline);
}

static void show_progress(struct analysis *analysis)
{
	const struct timeline_input *input;
	uint64_t done = 0, total = 0;

	for (size_t i = 0; (input = timeline_input(analysis->timeline, i)); i++) {
		done += input->source->position;
		total += input->source->size;
	}
	progress_show(analysis->input_name, done, total);
	analysis->state->work = 0;
}

static enum source_status next_live(struct analysis *analysis, const struct record **record)
{
	struct analysis_state *state = analysis->state;
	enum source_status status;

	do {
		status = timeline_next(analysis->timeline, record, &analysis->error);
		uint64_t now = clock_read(CLOCK_MONOTONIC_COARSE);

		if (status == SOURCE_IDLE || now - state->last_flush >= LIVE_FLUSH_INTERVAL) {
			state->last_flush = now;
			if (analysis->call_feed)
				call_feed_tick(analysis);
			if (!output_flush(analysis->output))
				return SOURCE_END;
		}
	} while (status == SOURCE_IDLE);
	return status;
}

static enum source_status refuse_ticks(struct analysis *analysis, const struct target *target)
{
	fail(&analysis->error,
	     "%s: times are in ticks of the trace clock '%s', and this needs seconds; give the "
	     "ticks in a second with --clock-rate (all buffers must use that clock), or trace "
	     "with the clock 'mono_raw'",
	     analysis->input_name, target->tick_clock);
	return SOURCE_FAILED;
}

static inline const struct record *read_record(struct analysis *analysis)
{
	struct analysis_state *state = analysis->state;
	const struct record *record = NULL;

	if (state->ended)
		return NULL;
	enum source_status status =
		state->live ? next_live(analysis, &record)
			    : timeline_next(analysis->timeline, &record, &analysis->error);

	if (status == SOURCE_PIECE && record->target->tick_clock && !analysis->accepts_ticks)
		status = refuse_ticks(analysis, record->target);
	if (status != SOURCE_PIECE) {
		state->ended = true;
		analysis->failed = status == SOURCE_FAILED;
		if (analysis->call_feed)
			call_feed_end(analysis);
		return NULL;
	}
	if (record->target->kernel_space.mappings.count)
		given_kallsyms_check(analysis->images, record->target);
	state->work += record->stack ? WORK_PER_STACK : 1;
	if (state->work >= WORK_PER_UPDATE && !state->live)
		show_progress(analysis);
	return record;
}

const struct record *analysis_next(struct analysis *analysis)
{
	const struct record *record;

	do
		record = read_record(analysis);
	while (record && analysis->call_feed && !call_feed_add(analysis, record));
	return record;
}

static inline struct stack recorded_stack(struct analysis *analysis, const struct record *record)
{
	if (!record->stack && record->type != RECORD_SAMPLE)
		return (struct stack){0};
	if (record->place) {
		struct record named = *record;

		named.stack = &(struct raw_stack){.resolved = record->place};
		return unwinder_stack(analysis->unwinder, &named);
	}
	return unwinder_stack(analysis->unwinder, record);
}

struct stack analysis_stack(struct analysis *analysis, const struct record *record)
{
	struct stack recorded = recorded_stack(analysis, record);

	return analysis->call_feed ? call_feed_stack(analysis, record, recorded) : recorded;
}
