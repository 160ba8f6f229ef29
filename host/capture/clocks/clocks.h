#pragma once

#include "host/capture/clocks/clock_meter.h"

/*
 * Ties the targets' clocks together with ClockSamples. Several targets share the host's clock. A
 * single one keeps its own, and is sampled only to follow its time of day.
 */

struct capture;
struct session;

struct session_clock {
	struct clock_meter meter;
	bool is_common;	    /* its clock is the recording's */
	uint64_t ping_time; /* of the ping that is under way; 0 if none */
	uint64_t next_round;
	unsigned needed_rounds;
	struct clock_reading recent[2]; /* kept or not; the later one last */
	tw_ClockSample recorded;
};

/* Measures each target closely, as is needed just before and after a recording. */
void clocks_measure(struct capture *capture);
/* Records what was measured before the session started. */
void clocks_record_first(struct session *session);
/* Sends the next ping when it is due. */
void clock_tick(struct session *session, uint64_t now);
void clock_take_reply(struct session *session, const tw_Ping *reply);
