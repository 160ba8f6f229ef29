/* Decodes the scheduler's and interrupts' events, the same way for every kernel. */
#pragma once

#include "host/analyses/schedule/priority.h"
#include "host/model/record.h"

enum sched_event_kind {
	SCHED_EVENT_NONE,
	SCHED_EVENT_SWITCH,
	SCHED_EVENT_WAKE,
	SCHED_EVENT_WAKE_NEW,
	SCHED_EVENT_MIGRATE,
	SCHED_EVENT_IRQ_ENTRY,
	SCHED_EVENT_IRQ_EXIT,
	SCHED_EVENT_SOFTIRQ_ENTRY,
	SCHED_EVENT_SOFTIRQ_EXIT,
	SCHED_EVENT_GUEST_ENTRY,
	SCHED_EVENT_GUEST_EXIT,
	/* These only explain the others. */
	SCHED_EVENT_TIMER_START,
	SCHED_EVENT_TIMER_ENTRY,
	SCHED_EVENT_TIMER_EXIT,
	SCHED_EVENT_IO_DONE,
	SCHED_EVENT_SOFTIRQ_RAISE,
	SCHED_EVENT_WORK_ENTRY,
	SCHED_EVENT_IDLE_ENTRY,
	SCHED_EVENT_IDLE_EXIT,
	SCHED_EVENT_THROTTLE
};

enum task_state {
	TASK_UNKNOWN,
	TASK_RUNNING,
	TASK_WAITING, /* runnable, for a CPU */
	TASK_SLEEPING,
	TASK_BLOCKED, /* uninterruptible */
	TASK_DEAD,
	TASK_STATE_COUNT
};

struct sched_event {
	enum sched_event_kind kind;
	int tid;			 /* switched out, woken or moved */
	int next_tid;			 /* switched in */
	enum task_state state;		 /* of the task switched out */
	int cpu;			 /* that a woken task is queued on, or a moved one leaves */
	int16_t priority, next_priority; /* of `tid` and `next_tid` */
	bool in_irq, in_softirq;
	bool out_of_work; /* the task switched out is a kernel thread that has nothing to do */
	bool absolute;	  /* a timer is set for a time, not for an interval */
	bool begins_wait; /* set by the schedule, for the wake-up that makes a task runnable */
	/* Of an exit's reason, or a timer's or work item's function; interned. */
	const char *name;
	uint64_t object;     /* a timer's address, a device, a softirq's vector or an idle state */
	uint64_t timer_time; /* on the timer's own clock: when it expires, or the time now */
};

/* All zero is ready. */
struct sched_decoder {
	VECTOR(struct sched_binding *) by_event;
	struct interner names;
};

enum sched_event_kind sched_event_kind(const struct event *event);
/* Whether the target's recording has the format of such an event, and so asked for it. */
bool sched_event_is_known(const struct target *target, enum sched_event_kind kind);
/* Leaves `event`, which must be zero, as it is for a record of no concern. */
void sched_decode(struct sched_decoder *decoder, const struct record *record,
		  struct sched_event *event);
void sched_decoder_free(struct sched_decoder *decoder);
