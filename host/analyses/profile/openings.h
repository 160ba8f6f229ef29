/* Accounts for each thread's time before the scheduler's first event about it. */
#pragma once

#include "host/analyses/profile/thread_times.h"
#include "host/analyses/schedule/schedule.h"

/*
 * A thread's opening: its time from the start of the recording to the scheduler's first event about
 * it, or to the end if none comes. Only the agent's description can tell where it was meanwhile.
 * Set `times` and leave the rest zero.
 */
struct openings {
	struct thread_times *times;
	VECTOR(struct watched_target *) targets;
};

/* Takes every record, before the schedule does. True if it was a thread's description. */
bool openings_add(struct openings *openings, const struct record *record);
/* Ends the openings of the threads that a scheduler event names. */
void openings_see_event(struct openings *openings, const struct record *record,
			const struct sched_event *event);
/* Ends those of the threads that none has named. */
void openings_finish(struct openings *openings, const struct schedule *schedule);
void openings_free(struct openings *openings);
