/*
 * Lets a program work until it has really run for some time, and so has been sampled often enough.
 * A guest on a busy machine is charged time in which it did not run, so long turns count little.
 */
#pragma once

#include <stdbool.h>
#include <time.h>

enum {
	LONGEST_TURN = 2 * CLOCKS_PER_SEC / 1000
};

struct turns {
	clock_t left, last;
};

static inline struct turns turns_for(long milliseconds)
{
	return (struct turns){milliseconds * (CLOCKS_PER_SEC / 1000), clock()};
}

static inline bool turns_remain(struct turns *turns)
{
	clock_t now = clock(), spent = now - turns->last;

	turns->left -= spent < LONGEST_TURN ? spent : LONGEST_TURN;
	turns->last = now;
	return turns->left > 0;
}
