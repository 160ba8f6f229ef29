/* Works out from pings how a target's clock stands to the host's, and how surely. */
#pragma once

#include "common/wire.pb.h"

/* At target_time the host's clock read host_time, give or take error. */
struct clock_reading {
	uint64_t target_time, host_time, error;
	uint64_t wall_time, cycles; /* the target's, at target_time */
};

/* Measures a target's clock against the host's from rounds of pings. All zero is new. */
struct clock_meter {
	unsigned pings; /* in this round */
	struct clock_reading round;
	struct clock_reading kept; /* the last one worth recording */
};

/* A reply that arrived at `now`. The round's reading is the tightest that all its pings allow. */
void clock_meter_add(struct clock_meter *meter, const tw_Ping *reply, uint64_t now);
/*
 * Ends the round. True if its reading is worth recording: one that a busy link blurred would only
 * loosen the bound and bend durations. `needed` keeps it whatever its error.
 */
bool clock_meter_end_round(struct clock_meter *meter, bool needed);

/* All that the host knows of one target's clock. */
struct session_clock {
	struct clock_meter meter;
	bool is_common;	    /* its clock is the recording's */
	bool has_guests;    /* their samples are tied to its own */
	uint64_t ping_time; /* of the ping that is under way; 0 if none */
	uint64_t next_round;
	unsigned needed_rounds;
	struct clock_reading recent[2]; /* kept or not; the later one last */
	tw_ClockSample recorded;
};
