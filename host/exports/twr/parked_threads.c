#include "host/exports/twr/parked_threads.h"

#include "host/analyses/schedule/events.h"
#include "host/model/thread_states.h"

struct parked_thread {
	struct target *target;
	tw_ThreadState about;
	struct stack stack;
};

struct parked_threads {
	struct analysis *analysis;
	uint64_t from; /* of the cut */
	struct sched_decoder decoder;
	struct map threads; /* by target and thread id; those that run have no state */
};

static uint64_t key_of(const struct target *target, int tid)
{
	return (uint64_t)target->index << 32 | (uint32_t)tid;
}

static void park(struct parked_threads *parked, const struct record *record, tw_ThreadState about)
{
	struct parked_thread *thread =
		map_get(&parked->threads, key_of(record->target, record->tid));
	struct stack stack = analysis_stack(parked->analysis, record);

	if (!thread) {
		thread = NEW(struct parked_thread);
		map_put(&parked->threads, key_of(record->target, record->tid), thread);
	}
	thread->target = record->target;
	thread->about = about;
	thread->about.pid = (uint32_t)record->pid;
	thread->about.tid = (uint32_t)record->tid;
	thread->stack = unwinder_intern(parked->analysis->unwinder, stack);
}

static void follow_event(struct parked_threads *parked, const struct record *record)
{
	static const uint8_t letters[TASK_STATE_COUNT] = {
		[TASK_WAITING] = 'R', [TASK_SLEEPING] = 'S', [TASK_BLOCKED] = 'D'};
	struct sched_event event = {.kind = SCHED_EVENT_NONE};

	sched_decode(&parked->decoder, record, &event);
	struct parked_thread *thread = map_get(&parked->threads, key_of(record->target, event.tid));

	if (event.kind == SCHED_EVENT_WAKE && thread && thread->about.state)
		thread->about.state = 'R';
	if (event.kind != SCHED_EVENT_SWITCH)
		return;
	if (record->stack || thread)
		park(parked, record,
		     (tw_ThreadState){.state = letters[event.state], .cpu = (uint32_t)record->cpu});
	thread = map_get(&parked->threads, key_of(record->target, event.next_tid));
	if (thread)
		thread->about.state = 0;
}

static void follow(struct parked_threads *parked, const struct record *record)
{
	tw_ThreadState about;

	if (thread_state_read(record, &about)) {
		park(parked, record, about);
	} else if (record->type == RECORD_EVENT) {
		follow_event(parked, record);
	} else if (loss_may_hide_switches(record)) {
		map_for_each(slot, &parked->threads) {
			struct parked_thread *thread = slot->value;

			if (thread->target == record->target &&
			    (record->cpu < 0 || (uint32_t)record->cpu == thread->about.cpu))
				thread->about.state = 0;
		}
	}
}

static bool add_record(void *context, const struct record *record, bool selected)
{
	struct parked_threads *parked = context;

	(void)selected;
	if (record->time < parked->from)
		follow(parked, record);
	return record->time < parked->from;
}

void parked_threads_describe(struct parked_threads *parked, uint64_t time, parked_thread_sink *sink,
			     void *context)
{
	const struct analysis *analysis = parked->analysis;
	struct map makers = {0}; /* by target */

	map_for_each(slot, &parked->threads) {
		const struct parked_thread *thread = slot->value;
		struct record record = {.target = thread->target, .time = time, .cpu = -1};

		if (!thread->about.state)
			continue;
		if (!map_get(&makers, thread->target->index))
			map_put(&makers, thread->target->index, thread_states_new(thread->target));
		thread_states_fill(map_get(&makers, thread->target->index), &thread->about,
				   NO_BYTES, &record);
		if (timeline_selects(analysis->timeline, analysis->selection, &record))
			sink(context, &record, thread->stack);
	}
	map_for_each(slot, &makers)
		thread_states_free(slot->value);
	map_free(&makers, NULL);
}

static void free_parked(void *context)
{
	struct parked_threads *parked = context;

	map_free(&parked->threads, free);
	sched_decoder_free(&parked->decoder);
	free(parked);
}

struct parked_threads *parked_threads_attach(struct analysis *analysis)
{
	if (!analysis->selection->time || !timeline_off_cpu(analysis->timeline))
		return NULL;
	struct parked_threads *parked = NEW(struct parked_threads);
	uint64_t to;

	parked->analysis = analysis;
	timeline_time_range(analysis->timeline, analysis->selection, &parked->from, &to);
	analysis_attach(analysis, (struct consumer){.context = parked,
						    .wants = WANTS_ALL_UNMARKED,
						    .add = add_record,
						    .free = free_parked});
	return parked;
}
