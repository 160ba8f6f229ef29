#include "host/model/clock.h"

void clock_add_sample(struct target_clock *clock, const tw_ClockSample *sample)
{
	/* A step backwards would reorder the target's own records. */
	if (clock->samples.count &&
	    (sample->target_time <= vector_last(&clock->samples).target_time ||
	     sample->common_time < vector_last(&clock->samples).common_time))
		return;
	vector_push(&clock->samples, *sample);
}

/* The time on a second clock, given one pair of readings. Stops at the ends of the range. */
static uint64_t shift(uint64_t time, uint64_t reading, uint64_t other_reading)
{
	if (time < reading)
		return other_reading - MIN(reading - time, other_reading);
	return other_reading + MIN(time - reading, UINT64_MAX - other_reading);
}

uint64_t clock_interpolate(struct target_clock *clock, uint64_t target_time)
{
	const tw_ClockSample *samples = clock->samples.items;
	size_t last = clock->samples.count - 1, at = clock->segment;

	while (at > 0 && target_time < samples[at].target_time)
		at--;
	while (at < last && target_time >= samples[at + 1].target_time)
		at++;
	clock->segment = at;
	const tw_ClockSample *before = &samples[at], *after = before + 1;

	if (at == last || target_time < before->target_time)
		return shift(target_time, before->target_time, before->common_time);
	return before->common_time +
	       (uint64_t)((unsigned __int128)(target_time - before->target_time) *
			  (after->common_time - before->common_time) /
			  (after->target_time - before->target_time));
}

uint64_t clock_to_wall(struct target_clock *clock, uint64_t common_time)
{
	if (clock->wall_time)
		return shift(common_time, clock_to_common(clock, clock->wall_target_time),
			     clock->wall_time);
	vector_for_each(sample, &clock->samples) {
		if (sample->wall_time)
			return shift(common_time, sample->common_time, sample->wall_time);
	}
	return 0;
}
