#pragma once

#include "host/analyses/analysis.h"
#include "host/analyses/schedule/schedule.h"

/*
 * The one place where records become weighted stacks, for profiles, `top` and the exports:
 * what perf sampled by its period, other events one each, and traced calls and time off the CPU by
 * their length.
 */
struct weigher;

/* Something whose weights may be added up: one event of one target, or its wall-clock time. */
struct measure {
	uint32_t index; /* dense over the weigher */
	const char *name;
	const struct target *target;
	bool is_time;	    /* weights are nanoseconds */
	bool is_wall_clock; /* running and off the CPU */
	uint64_t total, samples;
	uint64_t stacks, incomplete; /* of the samples */
	uint64_t time_by_state[TASK_STATE_COUNT];
};

struct weighted_stack {
	struct measure *measure;
	int cpu, pid, tid;
	const char *comm; /* lives as long as the timeline */
	uint64_t time, weight;
	bool is_span; /* the weight is the time from `time` on */
	struct stack stack;
	bool has_callers;  /* a stack was recorded, not only an address */
	const char *state; /* off the CPU: "[sleeping, woken by irq eth0]" */
};

typedef void weight_sink(void *context, const struct weighted_stack *weighted);

static inline bool weighted_is_incomplete(const struct weighted_stack *weighted)
{
	return weighted->has_callers && weighted->stack.end != STACK_COMPLETE;
}

/* A stack with only a gap still belongs under its outermost function. */
static inline bool weighted_lacks_root(const struct weighted_stack *weighted)
{
	return weighted->has_callers && !stack_reaches_outermost(weighted->stack.end);
}

/* Before the first record. Time off the CPU counts with `off_cpu`, or if the recording says so. */
struct weigher *weigher_new(struct analysis *analysis, bool off_cpu, weight_sink *sink,
			    void *context);
/* Takes every record that the analysis gives. */
void weigher_add(struct weigher *weigher, const struct record *record);
void weigher_finish(struct weigher *weigher);
/* Adds all the records, and finishes. */
void weigher_run(struct weigher *weigher);
struct measure *const *weigher_measures(const struct weigher *weigher, size_t *count);
/* For no weights at all. Warns if the selectors are the cause; else fails with what to record. */
bool weigher_explain_empty(const struct weigher *weigher, struct error *error);
void weigher_free(struct weigher *weigher);

/* Without its measure. The stack is valid until the next is unwound. */
struct weighted_stack weighted_from_record(struct analysis *analysis, const struct record *record);
bool event_is_clock(const struct event *event);
