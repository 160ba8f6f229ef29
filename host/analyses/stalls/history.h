/* Remembers what every task and CPU did, so that any recent time can be explained afterwards. */
#pragma once

#include "host/analyses/schedule/schedule.h"
#include "host/analyses/stalls/places.h"

enum __attribute__((packed)) step_state {
	STEP_UNKNOWN,
	STEP_RUNNING,
	STEP_RUNNABLE,
	STEP_TIMER_LATE,
	STEP_IO, /* only in a path: a stretch calls it sleep */
	STEP_SLEEP,
};

/* Where a task slept and what ended it. Interned, so equal ones have one address. */
struct sleep {
	struct activity waker;
	const struct place *place, *waker_place; /* either may be NULL */
	const char *work;			 /* the function of the waker's work item */
	uint32_t device;			 /* with by_io */
	int16_t waker_priority;
	bool by_io, by_timer;
	bool absolute;	  /* that timer was set for a time, not for an interval */
	bool blocked;	  /* uninterruptible */
	bool out_of_work; /* a kernel thread's */
	bool unseen;	  /* it began before the recording did, or before the task was born */
	bool is_birth, unfinished;
};

/* A time that a task spent in one state, on one CPU. */
struct stretch {
	uint64_t from, to;
	union {
		const struct sleep *sleep; /* of STEP_SLEEP and STEP_TIMER_LATE */
		const struct place *place; /* of STEP_RUNNABLE: where it was preempted; or NULL */
	};
	int16_t cpu, priority;
	enum step_state state;
	/* Of STEP_RUNNABLE. */
	bool preempted;
	bool queued_locally; /* so its CPU knew of it from the start */
	bool over_quota;     /* its cgroup was seen to be throttled */
};

/* One task's stretches, in order. Lost events leave gaps between them. */
struct story {
	const struct sched_task *task;
	VECTOR(struct stretch) stretches;
	const struct story *earlier; /* that had the same thread id */
	bool has_stacks, is_new;
	/* For the stretches to come. */
	const struct place *place;
	const char *work;
	uint64_t woken_at;
	int waker_cpu;
	bool out_of_work, over_quota;
};

/* What a CPU did from this time to that of its next turn. */
struct turn {
	uint64_t from;
	const void *who; /* see turn_activity */
	uint8_t kind;
	bool chosen;	     /* the scheduler picked it, or went idle, and so had nothing better */
	bool realtime_waits; /* a real-time task has been passed over here, and none has run since
			      */
	uint8_t idle_state;  /* counted from 1; 0: not known */
	int16_t priority;
};

struct cpu_history {
	VECTOR(struct turn) turns;
	uint64_t until;
	/* For the turns to come. */
	struct turn next;
	const struct sched_task *task;
	struct story *just_woken;
	struct story *maybe_throttled; /* woken just before a group was; the next event decides */
};

struct target_history {
	VECTOR(struct cpu_history) cpus;
	struct map stories;	  /* the latest for each thread id */
	VECTOR(uint64_t) refills; /* when throttled tasks were given more time */
	bool has_wakeups, has_timers, has_stacks;
};

/* The first two may be NULL. */
struct history_listener {
	/* The task has got a CPU, or the recording has ended while it had none. */
	void (*waited)(void *context, const struct story *story, bool finished);
	/* What a CPU did while this task, or NULL, was on it. */
	void (*cpu_turn)(void *context, const struct cpu_span *span, const struct sched_task *task);
	/* All that ended before this time is about to be forgotten. */
	void (*forgetting)(void *context, uint64_t time);
	void *context;
};

struct history {
	struct analysis *analysis;
	struct history_listener listener;
	struct selection everything;
	struct schedule *schedule;
	const struct record *record;	/* that is being added */
	VECTOR(struct story *) stories; /* by task */
	VECTOR(struct target_history *) targets;
	struct places places;
	struct interner sleeps;
	size_t size;		       /* in stretches and turns */
	uint64_t forgotten_until, now; /* as of when it last forgot any */
};

/* Before the first record. The pass frees it. `all_events` lets others than the scheduler's show
 * how long a task ran. */
struct history *history_attach(struct analysis *analysis, struct history_listener listener,
			       bool all_events);

/* These give NULL for what has not been seen. */
const struct story *history_story(const struct history *history, const struct sched_task *task);
const struct story *history_thread(const struct history *history, const struct target *target,
				   int tid, uint64_t time);
const struct target_history *history_target(const struct history *history,
					    const struct target *target);
const struct cpu_history *history_cpu(const struct history *history, const struct target *target,
				      int cpu);

/* The index of the first that ends after this time. */
size_t story_find(const struct story *story, uint64_t time);
size_t cpu_history_find(const struct cpu_history *cpu, uint64_t time);

static inline uint64_t turn_end(const struct cpu_history *cpu, size_t index)
{
	return index + 1 < cpu->turns.count ? cpu->turns.items[index + 1].from : cpu->until;
}

static inline struct activity turn_activity(const struct turn *turn)
{
	return (struct activity){turn->kind, .name = turn->who};
}

static inline bool turn_is_interrupt(const struct turn *turn)
{
	return turn->kind == ACTIVITY_IRQ || turn->kind == ACTIVITY_SOFTIRQ;
}
