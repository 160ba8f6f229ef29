#include "host/capture/clocks/clocks.h"

#include "common/util.h"

enum {
	PINGS_PER_ROUND = 6,
	/* Two, since a KVM guest's first sample needs the rate of its TSC. */
	CLOSE_ROUNDS = 2,
};

#define ROUND_INTERVAL SECOND
#define TIME_OF_DAY_INTERVAL (60 * SECOND)

static uint64_t round_interval(const struct session *session)
{
	return session->clock.is_common && !session->clock.has_guests ? TIME_OF_DAY_INTERVAL
								      : ROUND_INTERVAL;
}

static void record_sample(struct session *session, tw_ClockSample sample)
{
	tw_ClockSample *recorded = &session->clock.recorded;

	if (sample.target_time <= recorded->target_time ||
	    sample.common_time <= recorded->common_time)
		return;
	*recorded = sample;
	feed_add_message(
		&session->feed,
		&(tw_Message){.which_body = tw_Message_clock_sample_tag, .clock_sample = sample},
		NO_BYTES);
}

static tw_ClockSample measured_sample(const struct session_clock *clock)
{
	const struct clock_reading *kept = &clock->meter.kept;

	return (tw_ClockSample){
		.target_time = kept->target_time,
		.common_time = clock->is_common ? kept->target_time : kept->host_time,
		.error = clock->is_common ? 0 : kept->error,
		.wall_time = kept->wall_time,
	};
}

/*
 * Gives a KVM guest a sample at the very moment of its hypervisor's latest one, so that the two
 * bend alike and their events keep their true order.
 */
static void record_through_hypervisor(struct session *session)
{
	const struct session_clock *host = &session->guest.hypervisor->clock;
	const struct clock_reading *own = &session->clock.recent[1];
	tw_ClockSample sample = measured_sample(host);

	if (!host->meter.kept.cycles || !session->clock.recent[0].cycles)
		return;
	sample.target_time =
		guest_time_at(&session->guest, session->clock.recent, host->meter.kept.cycles);
	/* The wall clock was read at another moment, and may have stepped in between. */
	sample.wall_time = 0;
	sample.error += GUEST_CLOCK_ERROR;
	record_sample(session, sample);
	feed_add_message(&session->feed, MESSAGE(wall_clock, own->target_time, own->wall_time),
			 NO_BYTES);
}

static void end_round(struct session *session, uint64_t now)
{
	struct session_clock *clock = &session->clock;
	bool kept =
		clock_meter_end_round(&clock->meter, clock->needed_rounds == 1 || clock->is_common);

	clock->recent[0] = clock->recent[1];
	clock->recent[1] = clock->meter.round;
	clock->needed_rounds -= clock->needed_rounds > 0;
	clock->next_round = clock->needed_rounds ? now : now + round_interval(session);
	if (clock->needed_rounds || session->state < SESSION_STARTING)
		return;
	if (guest_clock_is_exact(session))
		record_through_hypervisor(session);
	else if (kept)
		record_sample(session, measured_sample(clock));
}

void clock_tick(struct session *session, uint64_t now)
{
	struct session_clock *clock = &session->clock;

	if (!clock->next_round)
		clock->next_round = now + round_interval(session);
	if (clock->ping_time || now < clock->next_round ||
	    (session->state != SESSION_RECORDING && !clock->needed_rounds))
		return;
	clock->ping_time = clock_now();
	channel_send(&session->channel, MESSAGE(ping, .host_time = clock->ping_time), NO_BYTES);
}

void clock_take_reply(struct session *session, const tw_Ping *reply)
{
	struct session_clock *clock = &session->clock;
	uint64_t now = clock_now();

	if (!clock->ping_time || reply->host_time != clock->ping_time)
		return;
	clock->ping_time = 0;
	clock_meter_add(&clock->meter, reply, now);
	if (clock->meter.pings == PINGS_PER_ROUND)
		end_round(session, now);
	clock_tick(session, now);
}

void clock_start_measuring(struct session *session)
{
	session->clock.needed_rounds = CLOSE_ROUNDS;
	session->clock.next_round = clock_now();
	clock_tick(session, session->clock.next_round);
}

bool clock_needs_measuring(const struct session *session)
{
	return session->channel.state != CHANNEL_GONE && round_interval(session) == ROUND_INTERVAL;
}

void clocks_record_first(struct session *session)
{
	if (guest_clock_is_exact(session))
		record_through_hypervisor(session);
	else if (session->clock.meter.kept.target_time)
		record_sample(session, measured_sample(&session->clock));
}
