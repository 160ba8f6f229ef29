/*
 * Perfetto follows threads by sched_switch and sched_waking alone, and expects none to be missing.
 * This spells out as such events what our own schedule concludes, so that the two agree.
 */
#pragma once

#include "host/analyses/schedule/schedule.h"
#include "host/exports/perfetto/tracks.h"

struct scheduling {
	struct writer *writer;
	struct schedule *schedule;
	bool begins_wait;
};

/* Before the first record. What the schedule concludes from a record is written before it. */
void scheduling_attach(struct scheduling *scheduling, struct writer *writer);

/* Once for each event: whether it made a thread runnable. */
static inline bool scheduling_take_wait(struct scheduling *scheduling)
{
	bool begins_wait = scheduling->begins_wait;

	scheduling->begins_wait = false;
	return begins_wait;
}
