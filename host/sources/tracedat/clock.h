/* The options that move a trace.dat file's times, such as a guest's onto its host's clock. */
#pragma once

#include "common/wire.pb.h"
#include "host/base/memory.h"

enum {
	/* A flag of the time-shift option. */
	TIME_SHIFT_INTERPOLATES = 1
};

struct correction {
	uint64_t time, offset, scaling;
	unsigned fraction_bits;
};

/* All zero changes nothing. */
struct tracedat_clock {
	VECTOR(struct correction) corrections; /* by time */
	bool interpolates;
	uint64_t spread; /* how far another CPU's offset is from the one in use */
	uint32_t multiplier, shift;
	uint64_t offset, wall_offset;
};

void tracedat_clock_read_shift(struct tracedat_clock *clock, struct cursor option);
uint64_t tracedat_clock_convert(const struct tracedat_clock *clock, uint64_t time);
/* The sample of that number, for a file that starts at `first`. False past the last. */
bool tracedat_clock_sample(const struct tracedat_clock *clock, uint64_t first, size_t number,
			   tw_ClockSample *sample);
