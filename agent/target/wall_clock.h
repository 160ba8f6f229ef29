#pragma once

/* Tells the host when the time of day steps or drifts against the clock of the events. */

#include <stdint.h>

struct wall_clock {
	int fd;		 /* becomes readable when the clock is set */
	uint64_t offset; /* from the events' clock, as the host last heard it */
};

/* Takes a pair of readings that the host has been sent. */
void wall_clock_open(struct wall_clock *clock, uint64_t time, uint64_t wall_time);
void wall_clock_follow(struct wall_clock *clock);
void wall_clock_close(struct wall_clock *clock);
