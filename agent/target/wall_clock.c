#include "agent/target/wall_clock.h"

#include <sys/timerfd.h>

#include "agent/link/outbox.h"
#include "common/util.h"

#define TOLERANCE MILLISECOND

/* The timer is never meant to expire: setting the clock cancels it, which wakes a poll. */
static void arm(const struct wall_clock *clock)
{
	struct itimerspec never = {
		.it_value.tv_sec = (time_t)(clock_read(CLOCK_REALTIME) / SECOND) + (1 << 24)};

	timerfd_settime(clock->fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
}

void wall_clock_open(struct wall_clock *clock, uint64_t time, uint64_t wall_time)
{
	clock->fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	clock->offset = wall_time - time;
	arm(clock);
}

void wall_clock_follow(struct wall_clock *clock)
{
	uint64_t expiries;

	if (read(clock->fd, &expiries, sizeof(expiries)) >= 0 || errno == ECANCELED)
		arm(clock);
	uint64_t time = clock_now(), wall_time = clock_read(CLOCK_REALTIME);
	bool interrupted = clock_now() - time > TOLERANCE / 2;
	int64_t change = (int64_t)(wall_time - time - clock->offset);

	if (interrupted || (change < (int64_t)TOLERANCE && change > -(int64_t)TOLERANCE))
		return;
	clock->offset = wall_time - time;
	outbox_send(MESSAGE(wall_clock, .time = time, .wall_time = wall_time), NO_BYTES);
}

void wall_clock_close(struct wall_clock *clock)
{
	close_at(&clock->fd);
}
