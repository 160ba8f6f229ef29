#include "host/capture/clocks/clock_meter.h"

#include "common/util.h"

/* Two clocks' rates differ by at most one part in this many. */
#define WORST_DRIFT 2000
/* Rates change with temperature, so a straight line holds only for so long. */
#define LONGEST_GAP (30 * SECOND)

void clock_meter_add(struct clock_meter *meter, const tw_Ping *reply, uint64_t now)
{
	struct clock_reading *round = &meter->round;
	uint64_t earliest = reply->host_time, latest = now;
	uint64_t elapsed = reply->target_time - round->target_time;

	if (meter->pings++ && elapsed < LONGEST_GAP) {
		uint64_t expected = round->host_time + elapsed;
		uint64_t slack = round->error + elapsed / WORST_DRIFT + 1;

		if (expected - slack <= latest && expected + slack >= earliest) {
			earliest = MAX(earliest, expected - slack);
			latest = MIN(latest, expected + slack);
		}
	}
	*round = (struct clock_reading){.target_time = reply->target_time,
					.host_time = earliest + (latest - earliest) / 2,
					.error = (latest - earliest + 1) / 2,
					.wall_time = reply->wall_time,
					.cycles = reply->cycles};
}

bool clock_meter_end_round(struct clock_meter *meter, bool needed)
{
	const struct clock_reading *round = &meter->round, *kept = &meter->kept;

	meter->pings = 0;
	if (round->target_time <= kept->target_time || round->host_time <= kept->host_time)
		return false;
	if (!needed && round->error > kept->error + kept->error / 2 &&
	    round->host_time - kept->host_time < LONGEST_GAP)
		return false;
	meter->kept = *round;
	return true;
}
