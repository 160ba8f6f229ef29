#pragma once

#include "host/model/state.h"

/*
 * What the timeline merges: for each target, one stream for each ftrace buffer and CPU, and one
 * queue for everything else. This is the first member of both.
 */
struct stream {
	struct target *target;
	uint64_t rank; /* orders records of equal time */
	uint64_t time; /* of the next record, on the common clock */
	bool is_queue;
	bool has_next;
	bool merging, woken; /* the timeline's own */
};

/* Returns the stream that got the pages; NULL if they name no known buffer or possible CPU. */
struct stream *page_stream_add(struct target *target, const struct piece *piece);
/* Finds the next record of a stream that had none. */
void page_stream_wake(struct stream *base);
/* Moves past the next record. False if that one is not selected, and `record` is then not set. */
bool page_stream_take(struct stream *base, struct record *record);
void page_streams_free(struct target *target);

struct stream *perf_queue_new(struct target *target);
void perf_queue_add_records(struct target *target, const struct piece *piece);
void perf_queue_add_loss(struct target *target, const tw_Loss *loss);
void perf_queue_add_counters(struct target *target, uint64_t time, int cpu,
			     const struct counter_value *values, size_t count);
void perf_queue_add_thread_state(struct target *target, const tw_ThreadState *thread,
				 struct bytes data);
/* Ends one of perf.data's rounds, and returns the time up to which everything has come. */
uint64_t perf_queue_end_round(struct target *target);
/* Sorts what was added. */
void perf_queue_wake(struct stream *stream);
bool perf_queue_take(struct stream *stream, struct record *record);
void perf_queue_free(struct target *target);

/* Fills in the address, address space and stack that a sample gives its record. */
void sample_fill_stack(const struct perf_event *perf, const struct perf_record *raw,
		       const struct perf_sample *sample, struct raw_stack *stack,
		       struct record *record);

/* Samples that only add a stack to an ftrace event. */
void stack_samples_add(struct target *target, const struct perf_event *perf,
		       const struct perf_record *raw, const struct perf_origin *origin,
		       struct block *block);
void stack_samples_join(struct event_state *event, struct record *record, struct raw_stack *stack);
/* Drops those that no record from `time` on can use. */
void stack_samples_expire(struct target *target, uint64_t time);
void stack_samples_free(struct stack_samples *samples);

/* Sets the thread, and what is known of it at this point of the timeline. */
static inline void record_set_task(struct record *record, int tid)
{
	const struct tasks *tasks = &record->target->state->tasks;
	const struct task *task = map_get(&tasks->by_tid, (uint32_t)tid);

	record->tid = tid;
	record->pid = task ? task->pid : -1;
	record->comm = task && task->comm ? task->comm : tasks->unknown_name;
}

/* Clears the record field by field, which is several times faster than a memset of this size. */
static inline void record_start(struct record *record, enum record_type type,
				const struct stream *stream, int cpu)
{
	record->type = type;
	record->cpu = cpu;
	record->time = stream->time;
	record->target = stream->target;
	record->event = NULL;
	record->buffer = NULL;
	record->payload = (struct bytes){0};
	record->address = record->period = 0;
	record->in_kernel = record->in_guest = false;
	record->space = NULL;
	record->stack = NULL;
	record->place = NULL;
	record->counters = NULL;
	record->counter_count = 0;
	record->loss_cause = 0;
	record->loss_count = 0;
}
