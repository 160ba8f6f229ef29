/* A task's claim to the CPU as one number, higher for a stronger claim, and its usual names. */
#pragma once

#include "host/model/target.h"

enum {
	PRIORITY_UNKNOWN = 0,
	PRIORITY_NICE_0 = 20,	/* nice 19 is 1, and nice -20 is 40 */
	PRIORITY_REALTIME = 40, /* plus the real-time priority, from 1 to 99 */
	PRIORITY_DEADLINE = 140,
};

/* From `prio` in the scheduler's events, which counts down. */
static inline int16_t priority_from_kernel(int64_t prio)
{
	return (int16_t)(prio < 0 ? PRIORITY_DEADLINE
				  : PRIORITY_DEADLINE - MIN(MAX(prio, 0), 139) - (prio < 100));
}

static inline bool priority_is_realtime(int priority)
{
	return priority > PRIORITY_REALTIME;
}

/* A priority as chrt and nice give it. */
struct policy {
	const char
		*name; /* "FIFO", "RR", "RT" for either, "deadline" or "normal"; NULL: not known */
	int level;     /* the real-time priority, or the nice value */
};

struct policy policy_of(const struct target *target, int tid, int priority);
