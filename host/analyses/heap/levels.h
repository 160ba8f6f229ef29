/* How much memory was held over time, in steps that widen as a recording goes on. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	MOST_LEVELS = 40
};

struct heap_amount {
	uint64_t bytes, count;
};

struct heap_level {
	struct heap_amount held; /* at the end of the step */
	uint64_t highest;	 /* bytes */
	uint64_t allocations;
};

/* All zero is empty. */
struct heap_levels {
	uint64_t start, step;
	struct heap_level items[MOST_LEVELS];
	size_t count;
};

/* From `time` on this much is held, after so many more allocations. */
void heap_levels_add(struct heap_levels *levels, uint64_t time, struct heap_amount held,
		     uint64_t allocations);
