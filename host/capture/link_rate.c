#include "host/capture/link_rate.h"

#include "common/cpuset.h"
#include "host/base/text.h"
#include "host/capture/query.h"

enum {
	FIRST_SIZE = 4 << 10,
	/* A link is fast if it carries this much in less than a long round. */
	LAST_SIZE = 32 << 10,
	SMALLEST_SIZE = 256,
	/* In a row, since a busy target can also keep an answer waiting. */
	LONG_ROUNDS = 3,
	MAX_ROUNDS = 10,
	/* With its stack, and its share of the frames that carry so few. */
	BYTES_A_SAMPLE = 200,
};

#define LONG_ROUND (250 * MILLISECOND)

/* 0 if the agent cannot. */
static uint64_t time_round(struct session *session, uint64_t size)
{
	struct answer answer;
	struct error unused;
	uint64_t start = clock_now();
	bool answered =
		session_ask(session, &(tw_Query){.kind = tw_Query_Kind_NOISE, .offset = size},
			    &answer, &unused);

	buffer_free(&answer.data);
	return answered ? clock_now() - start : 0;
}

static unsigned measure(struct session *session)
{
	uint64_t size = FIRST_SIZE, delay = UINT64_MAX, best = 0;

	for (unsigned round = 0, long_rounds = 0; round < MAX_ROUNDS; round++) {
		uint64_t time = time_round(session, size);

		if (!time)
			break;
		/* A distant target is not a slow one. */
		if (time >= LONG_ROUND) {
			uint64_t empty = time_round(session, 0);

			delay = MIN(delay, empty);
			time -= MIN(time, delay);
		}
		if (time < LONG_ROUND) {
			if (size == LAST_SIZE)
				break;
			size = MIN(size * LONG_ROUND * 3 / 2 / MAX(time, 1), LAST_SIZE);
			long_rounds = best = 0;
			continue;
		}
		best = MAX(best, size * SECOND / time);
		if (++long_rounds == LONG_ROUNDS)
			return (unsigned)MAX(best, 1);
		size = MIN(MAX(best * LONG_ROUND * 3 / 2 / SECOND, SMALLEST_SIZE), LAST_SIZE);
	}
	return 0;
}

static unsigned in_kilobytes(unsigned bytes)
{
	return MAX((bytes + 500) / 1000, 1);
}

unsigned session_slow_link_rate(struct session *session)
{
	struct channel *channel = &session->channel;

	if (!channel->is_timed && session->capture && !transport_is_local(&channel->transport)) {
		channel->is_timed = true;
		channel->slow_rate = measure(session);
	}
	return channel->slow_rate;
}

uint64_t link_frequency(struct session *session)
{
	unsigned rate = session_slow_link_rate(session);
	struct cpuset cpus = {0};

	cpuset_parse(&cpus, session->options->cpus ?: session->target.online_cpus);
	unsigned carried = rate / BYTES_A_SAMPLE / (unsigned)MAX(cpuset_count(&cpus), 1);
	/* Odd, since a round number would keep step with the target's timers. */
	unsigned frequency = MAX(carried, 8) | 1;

	if (!rate || frequency >= DEFAULT_FREQUENCY)
		return DEFAULT_FREQUENCY;
	if (!session->channel.has_told_rate)
		warn_user("%s: the link carries %u kB/s, so sampling at %u Hz; -F asks for more",
			  session->name, in_kilobytes(rate), frequency);
	session->channel.has_told_rate = true;
	return frequency;
}

void session_announce_fetch(const struct session *session, const char *what, const char *advice)
{
	if (session->channel.slow_rate)
		warn_user("%s: fetching %s at %u kB/s%s", session->name, what,
			  in_kilobytes(session->channel.slow_rate), advice);
}
