/* Decodes the scheduler's and interrupts' events, the same way for every kernel. */
#pragma once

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
	SCHED_EVENT_GUEST_EXIT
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
	int tid;	       /* switched out, woken or moved */
	int next_tid;	       /* switched in */
	enum task_state state; /* of the task switched out */
	int cpu;	       /* that a woken task is queued on, or a moved one leaves */
	bool in_irq, in_softirq;
	bool begins_wait; /* set by the schedule, for the wake-up that makes a task runnable */
	const char *name; /* of the interrupt or the exit's reason; interned */
};

/* All zero is ready. */
struct sched_decoder {
	VECTOR(struct sched_binding *) by_event;
	struct interner names;
};

enum sched_event_kind sched_event_kind(const struct event *event);
/* Leaves `event`, which must be zero, as it is for a record of no concern. */
void sched_decode(struct sched_decoder *decoder, const struct record *record,
		  struct sched_event *event);
void sched_decoder_free(struct sched_decoder *decoder);
