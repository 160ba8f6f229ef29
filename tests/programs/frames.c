/*
 * Does a fixed amount of work in each of some frames, which it marks. -DSLOWDOWN=N makes it N%
 * more, all of it in `render`.
 *
 *     frames [COUNT]
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "keep.h"

#ifndef SLOWDOWN
#define SLOWDOWN 0
#endif

enum {
	STEPS_PER_PERCENT = 10000
};

static volatile unsigned sink;

static inline __attribute__((always_inline)) void work(int percent)
{
	for (int step = 0; step < percent * STEPS_PER_PERCENT; step++)
		sink = sink * 33 + 1;
}

KEEP void simulate(int percent)
{
	work(percent);
}

KEEP void render(int percent)
{
	work(percent);
}

int main(int argc, char **argv)
{
	int marker = open(getenv("TRACEWIRE_MARKER") ?: "/dev/null", O_WRONLY);

	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 50; left > 0; left--) {
		dprintf(marker, "B|%d|frame", getpid());
		simulate(50);
		render(50 + SLOWDOWN);
		dprintf(marker, "E");
	}
	return 0;
}
