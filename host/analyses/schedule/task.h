/* The state that a thread is in, as far as the scheduler's events have shown. */
#pragma once

#include "host/analyses/schedule/listener.h"

struct tracked_task {
	struct sched_task about;
	enum task_state state;
	uint64_t since;
	int cpu;
	struct activity waker;
	struct wake_cause cause;
	const char *softirq; /* that it was preempted in, as PREEMPT_RT allows */
	bool woken_early;    /* while still on its CPU */
	int left_cpu;	     /* in its latest migration; or -1 */
	uint64_t moved_at;
};

static inline void task_enter_state(struct tracked_task *task, enum task_state state, int cpu,
				    uint64_t time)
{
	task->state = state;
	task->cpu = cpu;
	task->since = time;
}

static inline void task_refresh_names(struct tracked_task *task)
{
	task->about.comm = target_comm(task->about.target, task->about.tid);
	if (task->about.pid < 0)
		task->about.pid = target_pid(task->about.target, task->about.tid);
}
