#pragma once

/*
 * Has the kernel time each wake-up, from sched_waking to the task's sched_switch, and give the
 * result as an event that a trigger can filter. Histogram triggers do that, in tables by thread id.
 */

#include "agent/ftrace/instances.h"

/* All zero is off. */
struct wakeups {
	const struct instances *instances;
	unsigned table_size;
	int turn; /* which of two instances holds the newer tables */
	uint64_t last_pid, forks;
	uint64_t next_look;
	bool has_old_tables;
};

/* Before any instance is made. Does nothing unless the request names LATE_WAKEUP_EVENT. */
bool wakeups_measure(struct wakeups *wakeups, const struct instances *instances,
		     tw_Failure *failure);
/* A table never forgets a thread, so this replaces the tables before new threads can fill them. */
void wakeups_tend(struct wakeups *wakeups, uint64_t now);
