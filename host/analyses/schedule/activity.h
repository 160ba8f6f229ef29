/* What can occupy a CPU (a task, an interrupt, nothing), and sums of time for each such thing. */
#pragma once

#include "host/base/buffer.h"
#include "host/model/target.h"

/* A thread from its first event to its exit. It lives as long as the schedule. */
struct sched_task {
	uint32_t index; /* dense over the schedule */
	const struct target *target;
	int pid, tid;
	const char *comm;
	int16_t priority; /* as last seen; see priority.h */
	bool exited;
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

/* The time that one activity took. */
struct share {
	struct activity activity;
	uint64_t time;
};

struct shares {
	VECTOR(struct share) list;
};

void shares_add(struct shares *shares, struct activity activity, uint64_t time);
void shares_merge(struct shares *shares, const struct shares *more);
uint64_t shares_total(const struct shares *shares);
/* Longest first. */
void shares_sort(struct shares *shares);

/* "task", "irq" and so on. */
const char *activity_kind_name(enum activity_kind kind);
/* "name-123", "idle", "irq eth0". Not yet printable. */
void activity_add_name(struct buffer *out, struct activity activity);
