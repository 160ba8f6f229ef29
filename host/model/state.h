#pragma once

/* What the model's own files share. Later stages use timeline.h. */

#include "common/perf_sample.h"
#include "host/decode/filter.h"
#include "host/model/clock.h"
#include "host/model/record.h"
#include "host/model/spaces.h"
#include "host/model/tasks.h"
#include "host/sources/source.h"

/* How far apart an event and the record that holds its stack may be. */
#define STACK_JOIN_WINDOW (10 * MILLISECOND)

/* What all the targets of a timeline share. */
struct model {
	struct arena arena;
	struct interner names;
	uint32_t event_count, file_count;
	uint64_t generation;
	struct selector *selector;
	bool (*wanted)(const struct event *event);
	bool call_sites;
	uint64_t from; /* records before this time are not selected */
	uint64_t first_time;
	bool describing; /* no other thread is printing records yet */
	/* Blocks that the record last returned may still point into. */
	VECTOR(struct block *) retired;
};

enum ftrace_stack_kind {
	NOT_A_STACK,
	KERNEL_STACK,
	USER_STACK
};

/* `event` is first, so that a record's event converts to this. */
struct event_state {
	struct event event;
	VECTOR(const struct event *) members; /* of the group that it leads, itself first */
	bool has_stack_samples;
	int64_t stack_order; /* votes: above 0 if a stack sample follows its event */

	/* Set when its first record is read. */
	bool classified;
	bool excluded;				  /* whatever its contents */
	const struct event_verdict *early_filter; /* NULL unless it can be applied out of order */
	bool late_filter;
	int tid_offset; /* -1: none */
	enum ftrace_stack_kind stack_kind;
	struct naming naming;
};

struct perf_event {
	tw_PerfEvent about;
	struct event_state *event; /* NULL if it only tracks tasks and maps */
};

struct target_state {
	struct model *model;
	struct source *source;
	bool big_endian;
	unsigned max_stack; /* the recording's */
	struct target_clock clock;
	uint64_t mark;	/* on the target's clock */
	uint64_t slack; /* how far behind the mark the merge stays */
	bool finished;
	bool behind; /* live: the merge does not wait for it */

	VECTOR(struct event_state *) events_by_id;
	VECTOR(struct perf_event *) perf_events;
	struct map perf_ids, event_options;
	struct buffer unfinished_contents;
	VECTOR(struct kallsyms *) all_kallsyms;
	VECTOR(const struct resolved_frame *) resolved_frames;
	VECTOR(const struct resolved_stack *) resolved_stacks;

	struct tasks tasks;
	struct mapped_files files;
	struct counters *counters;
	struct stack_samples *stack_samples;
	struct perf_queue *perf_queue;
	struct map page_streams, kernel_stacks;
};

struct target *target_new(struct model *model, const tw_Target *about, unsigned index,
			  const char *name);
void target_free(struct target *target);
/* Makes the table cover a CPU that has data. False for a number that no kernel has. */
bool target_note_cpu(struct target *target, int cpu);
/* Takes in a message that describes the target. Other messages are ignored. */
void target_describe(struct target *target, const struct piece *piece);

void events_add_format(struct target *target, const tw_KernelFile *about, struct bytes text);
void events_add_perf(struct target *target, const tw_PerfEvent *about);
void events_add_perf_ids(struct target *target, uint32_t index, struct bytes ids);
/* An id without a format gets an event that has only the common fields. */
struct event_state *events_classify_id(struct target *target, uint16_t id);
void events_classify(struct target *target, struct event_state *event);
void events_free(struct target *target);

static inline struct event_state *events_by_id(struct target *target, uint16_t id)
{
	const struct target_state *state = target->state;
	struct event_state *event =
		id < state->events_by_id.count ? state->events_by_id.items[id] : NULL;

	return event && event->classified ? event : events_classify_id(target, id);
}

void resolved_add_frame(struct target *target, const tw_ResolvedFrame *about, struct bytes data);
void resolved_add_stack(struct target *target, const tw_ResolvedStack *about, struct bytes data);
/* NULL unless the call chain refers to a resolved stack. */
const struct resolved_stack *resolved_find(const struct target *target, struct bytes callchain,
					   uint64_t marker);
