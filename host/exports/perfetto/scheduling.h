/*
 * Perfetto follows threads by sched_switch and sched_waking alone, and expects none to be missing.
 * This spells out as such events what our own schedule concludes, so that the two agree.
 */
#pragma once

#include "host/analyses/schedule/schedule.h"
#include "host/exports/perfetto/machine.h"

struct scheduling {
	struct writer *writer;
	struct schedule *schedule;
	bool begins_wait; /* the record last added made a thread runnable */
};

void scheduling_start(struct scheduling *scheduling, struct writer *writer);
/* Takes the scheduler's events and losses, each before it is itself written. */
void scheduling_add(struct scheduling *scheduling, const struct record *record);
void scheduling_finish(struct scheduling *scheduling);
