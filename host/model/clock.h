#pragma once

#include "common/wire.pb.h"
#include "host/base/memory.h"

/* How a target's clock relates to the common one. All zero means that they are the same. */
struct target_clock {
	VECTOR(tw_ClockSample) samples;	      /* by rising time */
	size_t segment;			      /* where the last conversion was */
	uint64_t wall_target_time, wall_time; /* one pair, for lack of samples */
};

void clock_add_sample(struct target_clock *clock, const tw_ClockSample *sample);
uint64_t clock_interpolate(struct target_clock *clock, uint64_t target_time);

static inline uint64_t clock_to_common(struct target_clock *clock, uint64_t target_time)
{
	return clock->samples.count ? clock_interpolate(clock, target_time) : target_time;
}

/* 0 if not known. */
uint64_t clock_to_wall(struct target_clock *clock, uint64_t common_time);
