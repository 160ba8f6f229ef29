/* Follows a time in a task's life through whoever it waited for, to what really took the time. */
#pragma once

#include "host/analyses/stalls/history.h"

enum finding {
	FINDING_NONE,
	FINDING_INVERSION,
	FINDING_PREEMPTION,
	FINDING_NOT_PREEMPTIBLE,
	FINDING_HOST_PREEMPTION,
	FINDING_IRQ,
	FINDING_SOFTIRQ,
	FINDING_RT_THROTTLING,
	FINDING_CGROUP_THROTTLING,
	FINDING_IDLE_EXIT,
	FINDING_LATE_TIMER,
	FINDING_IO,
	FINDING_LOCK,
	FINDING_LOST,
	FINDING_COUNT
};

/* "priority-inversion" and so on. */
const char *finding_name(enum finding finding);
/* "runnable", "timer-late" and so on. */
const char *step_state_name(enum step_state state);

/* The causes of a delay form a tree, in which equal siblings are one. */
struct cause {
	enum cause_kind {
		CAUSE_DELAY, /* the root */
		CAUSE_WAIT,  /* the task slept until another woke it; the children are that one's */
		CAUSE_HOST,  /* its virtual CPU was held up; the children are the host's */
		CAUSE_THROTTLE, /* the children are the same task's, by what ran meanwhile */
		CAUSE_STATE,	/* a leaf */
	} kind;
	const struct sched_task *task;
	int priority, cpu;
	enum step_state state;
	enum finding finding;
	const struct sleep *sleep; /* of a wait, a sleep or I/O */
	const struct place *place; /* where it slept or was preempted; or NULL */
	bool preempted;
	/* What had the CPU, for a runnable task or a late timer. */
	struct activity instead;
	int instead_priority;
	unsigned idle_state; /* counted from 1; 0: not known */

	uint64_t duration;
	unsigned sleep_index; /* among the causes with a sleep, parents before children */
	struct cause *parent;
	VECTOR(struct cause *) children; /* longest first */
};

struct step {
	uint64_t time, duration;
	const struct cause *cause; /* a leaf */
};

struct path {
	struct cause *root;
	VECTOR(struct step) steps;     /* they cover the time, without gaps or overlaps */
	VECTOR(enum finding) findings; /* of a fifth of the time or more, longest first */
};

void path_find(struct path *path, const struct history *history, const struct sched_task *task,
	       uint64_t from, uint64_t to);
void path_free(struct path *path);
