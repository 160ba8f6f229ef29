/* Relates a target's own times to the recording's common clock, and that to the time of day. */
#pragma once

#include "common/wire.pb.h"
#include "host/base/memory.h"

/* A stretch of the common clock in which the wall clock neither steps nor drifts. */
struct wall_span {
	uint64_t from, to; /* `to` is the next one's `from` */
	uint64_t offset;   /* added to a time, modulo 2^64 */
};

/* All zero means that the target is on the common clock, and does not know the time of day. */
struct target_clock {
	VECTOR(tw_ClockSample) samples; /* by rising time */
	size_t segment;			/* where the last conversion was */
	uint64_t tick_rate;		/* for each second; 0: there is nothing to scale */
	bool is_unscaled;		/* times are ticks, and stay so */
	/* The records are not on the clock that the samples and readings are of. */
	bool is_unrelated;
	VECTOR(tw_WallClock) readings; /* by rising time; each holds until the next */
	struct wall_span last_span;
};

void clock_add_sample(struct target_clock *clock, const tw_ClockSample *sample);
void clock_add_wall_reading(struct target_clock *clock, tw_WallClock reading);
/* Drops all samples and readings, and ignores further ones. */
void clock_set_unrelated(struct target_clock *clock);
void clock_free(struct target_clock *clock);
/* clock_to_common without its inline case. */
uint64_t clock_convert(struct target_clock *clock, uint64_t target_time);

static inline uint64_t clock_to_common(struct target_clock *clock, uint64_t target_time)
{
	return clock->samples.count | clock->tick_rate ? clock_convert(clock, target_time)
						       : target_time;
}

static inline bool clock_knows_wall(const struct target_clock *clock)
{
	return clock->readings.count && !clock->is_unscaled;
}

/* The span that holds this time, on a clock that knows the wall. The first and last have no end. */
struct wall_span clock_wall_span(struct target_clock *clock, uint64_t common_time);
/* 0 if not known. */
uint64_t clock_to_wall(struct target_clock *clock, uint64_t common_time);
