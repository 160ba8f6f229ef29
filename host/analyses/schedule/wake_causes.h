/* Works out what a wake-up was for: a timer and when it was due, finished I/O, or a packet. */
#pragma once

#include "host/analyses/schedule/activity.h"
#include "host/analyses/schedule/events.h"

/* All zero says nothing. */
struct wake_cause {
	bool by_timer;
	bool absolute; /* that timer was set for a time, not for an interval */
	bool by_io;
	uint32_t device; /* the kernel's dev_t */
	uint64_t due;	 /* when the timer should have fired; 0: not known */
	/* Who sent the packet that the waking softirq was delivering, over loopback or a veth. */
	const struct sched_task *sender;
};

enum wake_level {
	LEVEL_TASK,
	LEVEL_SOFTIRQ,
	LEVEL_IRQ,
	LEVEL_COUNT
};

/* What one CPU is in the middle of. All zero is nothing. */
struct wake_context {
	struct wake_cause levels[LEVEL_COUNT];
	const struct sched_task *next_sender; /* it raised the network softirq */
	uint64_t timer_now, timer_now_at; /* the latest reading of a timer's clock, and its time */
};

/* `timers` holds a target's running timers. `task` is on the CPU, or NULL. */
void wake_context_follow(struct wake_context *context, struct map *timers,
			 const struct record *record, const struct sched_event *event,
			 const struct sched_task *task);
/* For a wake-up event. */
struct wake_cause wake_context_cause(const struct wake_context *context,
				     const struct sched_event *event);
/* After a loss, which may hide that a timer was set again. */
void wake_timers_forget(struct map *timers);
