#pragma once

#include "host/analyses/schedule/events.h"
#include "host/model/timeline.h"

/* Follows every task and CPU through the scheduler's events, and tells listeners what each did. */
struct schedule;

/* A thread from its first event to its exit. It lives as long as the schedule. */
struct sched_task {
	uint32_t index; /* dense over the schedule */
	const struct target *target;
	int pid, tid;
	const char *comm;
};

enum activity_kind {
	ACTIVITY_UNKNOWN, /* events were lost */
	ACTIVITY_IDLE,
	ACTIVITY_TASK,
	ACTIVITY_IRQ,
	ACTIVITY_SOFTIRQ,
	ACTIVITY_OFFLINE,
	ACTIVITY_KIND_COUNT
};

/* What occupies a CPU. It fits two registers, since every event passes several around. */
struct activity {
	enum activity_kind kind;
	union {
		const struct sched_task *task;
		const char *name; /* of all but a task; equal names have one address */
	};
};

/* Spans are cut to the selected time. Those of one CPU come in order and do not overlap. */
struct cpu_span {
	const struct target *target;
	int cpu;
	uint64_t from, to;
	struct activity activity;
};

/* A running task's span includes the interrupts that it suffered. */
struct task_span {
	const struct sched_task *task;
	enum task_state state;
	int cpu;
	uint64_t from, to;
	uint64_t began; /* `from` before the cut */
	bool selected;	/* by --target, --cpu, --pid and --comm */
	bool ended;	/* by an event, not by the end of the recording or a loss */
	/* Who ended a sleep or began a wait. ACTIVITY_UNKNOWN for a wait after a preemption. */
	struct activity waker;
};

/* What must have happened, though no event says so. Its time may be well in the past. */
struct inference {
	enum inference_kind {
		INFERRED_ON_CPU,    /* the task was there when its CPU's events began or resumed */
		INFERRED_UNTRACKED, /* its CPU's events break off */
		INFERRED_PARKED,    /* its CPU went offline */
		INFERRED_RUNNABLE,  /* it left its CPU to sleep, but had been woken already */
	} kind;
	const struct target *target;
	const struct sched_task *task; /* NULL: the idle task */
	int cpu;
	uint64_t time;
	struct activity waker; /* of INFERRED_RUNNABLE */
};

/* Any call may be NULL. */
struct schedule_listener {
	void (*task_span)(void *context, const struct task_span *span);
	/* Only of selected CPUs, whichever tasks are selected. */
	void (*cpu_span)(void *context, const struct cpu_span *span);
	/* After the spans that the record ended. `task` was running, or is NULL. */
	void (*event)(void *context, const struct record *record, const struct sched_event *event,
		      const struct sched_task *task);
	void *context;
};

struct schedule *schedule_new(struct timeline *timeline, const struct selection *selection);
void schedule_listen(struct schedule *schedule, struct schedule_listener listener);
/* For an export to a tool that needs every change spelled out. */
void schedule_tell_inferences(struct schedule *schedule,
			      void (*take)(void *context, const struct inference *inference),
			      void *context);
/* Takes every record, selected or not. False once they are past the selected time. */
bool schedule_add(struct schedule *schedule, const struct record *record);
/* Ends the spans that are still open. */
void schedule_finish(struct schedule *schedule);
void schedule_free(struct schedule *schedule);

bool schedule_has_switches(const struct schedule *schedule, const struct target *target);

/* The task of the record last added, and since when it has been on its CPU. NULL if not known. */
const struct sched_task *schedule_running(const struct schedule *schedule,
					  const struct record *record, uint64_t *since);
/* The times of the target's first and latest events so far. Both are 0 before its first. */
void schedule_extent(const struct schedule *schedule, const struct target *target, uint64_t *first,
		     uint64_t *latest);
/* Of the selected time. */
uint64_t schedule_start(const struct schedule *schedule);
/* For a record that is being told: whether its target, CPU and time are selected. */
bool schedule_selects_cpu(const struct schedule *schedule, const struct record *record);

struct share {
	struct activity activity;
	uint64_t time;
};

struct shares {
	VECTOR(struct share) list;
};

/* For a wait that is being told: adds what its CPU did meanwhile. */
void schedule_blame(const struct schedule *schedule, const struct task_span *wait,
		    struct shares *shares);
void shares_add(struct shares *shares, struct activity activity, uint64_t time);
void shares_merge(struct shares *shares, const struct shares *more);
uint64_t shares_total(const struct shares *shares);
/* Longest first. */
void shares_sort(struct shares *shares);

/* "name-123", "idle", "irq eth0". Not yet printable. */
void activity_add_name(struct buffer *out, struct activity activity);
