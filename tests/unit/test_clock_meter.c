#include <math.h>

#include "host/capture/clocks/guest.h"
#include "tests/unit/unit.h"

/* A clock 100 ppm fast, behind a link that is uneven, jittery and at times congested. */
static uint64_t target_clock(uint64_t host_time)
{
	return 77 * SECOND + host_time + host_time / 10000;
}

static uint64_t delay(unsigned *seed, uint64_t least, bool congested)
{
	return least + (uint64_t)rand_r(seed) % (congested ? 80 * MILLISECOND : 400 * MICROSECOND);
}

static void run_round(struct clock_meter *meter, uint64_t now, bool congested, unsigned *seed)
{
	for (unsigned ping = 0; ping < 6; ping++) {
		uint64_t arrival = now + delay(seed, 50 * MICROSECOND, false);
		tw_Ping reply = {.host_time = now, .target_time = target_clock(arrival)};

		now = arrival + delay(seed, 200 * MICROSECOND, congested);
		clock_meter_add(meter, &reply, now);
	}
}

static void check_between(const struct clock_reading *from, const struct clock_reading *to)
{
	double slope = (double)(to->host_time - from->host_time) /
		       (double)(to->target_time - from->target_time);

	for (uint64_t time = from->host_time; time < to->host_time; time += SECOND / 4) {
		double since = (double)(int64_t)(target_clock(time) - from->target_time);
		double estimate = (double)from->host_time + since * slope;

		CU_ASSERT(fabs(estimate - (double)time) <= (double)MAX(from->error, to->error));
	}
}

TEST(a_drifting_clock_stays_within_its_bound_for_an_hour)
{
	struct clock_meter meter = {0};
	uint64_t worst = 0;
	unsigned seed = 1, kept = 0;

	for (uint64_t second = 1; second <= 3600; second++) {
		struct clock_reading before = meter.kept;

		run_round(&meter, second * SECOND, second % 100 >= 90, &seed);
		if (!clock_meter_end_round(&meter, second == 1))
			continue;
		if (kept++)
			check_between(&before, &meter.kept);
		worst = MAX(worst, meter.kept.error);
	}
	CU_ASSERT(kept > 1000);
	/* Ten seconds of congestion in every hundred must not loosen it. */
	CU_ASSERT(worst < 3 * MILLISECOND);
}

TEST(a_scaled_tsc_keeps_its_fraction_bits)
{
	/* The guest's TSC runs at 2 GHz: 0.75 of the hypervisor's, less an offset. */
	struct guest guest = {.tsc = {.offset = (uint64_t)-3000000000,
				      .ratio = UINT64_C(3) << 46,
				      .fraction_bits = 48}};
	const struct clock_reading readings[] = {
		{.target_time = 10 * SECOND, .cycles = 2 * SECOND},
		{.target_time = 11 * SECOND, .cycles = 4 * SECOND}};

	CU_ASSERT_EQUAL(guest_time_at(&guest, readings, 8 * SECOND), 10 * SECOND + SECOND / 2);
	CU_ASSERT_EQUAL(guest_time_at(&guest, readings, 4000 * SECOND), 1507 * SECOND + SECOND / 2);
}
