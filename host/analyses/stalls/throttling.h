/* Tells a task that was held back by a quota from one that merely waited for its CPU. */
#pragma once

#include "host/analyses/stalls/history.h"

/* Whether the CPU would have left this turn for a task of that priority, had it been allowed to. */
static inline bool turn_yields_to(const struct turn *turn, int priority)
{
	return turn->kind == ACTIVITY_IDLE ||
	       (turn->kind == ACTIVITY_TASK && priority_is_realtime(priority) &&
		turn->priority != PRIORITY_UNKNOWN && turn->priority < priority);
}

/* Until when a runnable stretch was throttled. 0 if nothing shows that it was. */
uint64_t throttled_until(const struct history *history, const struct target *target,
			 const struct stretch *stretch);
