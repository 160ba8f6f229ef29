#include "host/analyses/heap/levels.h"

#include "common/util.h"

#define NARROWEST_STEP (125 * MICROSECOND)

static void widen(struct heap_levels *levels)
{
	for (size_t i = 0; i < levels->count; i++) {
		struct heap_level level = levels->items[i], *joined = &levels->items[i / 2];

		if (i % 2) {
			level.highest = MAX(level.highest, joined->highest);
			level.allocations += joined->allocations;
		}
		*joined = level;
	}
	levels->count = (levels->count + 1) / 2;
	levels->step *= 2;
}

void heap_levels_add(struct heap_levels *levels, uint64_t time, struct heap_amount held,
		     uint64_t allocations)
{
	if (!levels->count)
		*levels = (struct heap_levels){.start = time, .step = NARROWEST_STEP};
	levels->count = MAX(levels->count, 1);
	uint64_t elapsed = time - MIN(time, levels->start);

	while (elapsed / MOST_LEVELS >= levels->step)
		widen(levels);
	for (; elapsed / levels->count >= levels->step; levels->count++) {
		struct heap_amount before = levels->items[levels->count - 1].held;

		levels->items[levels->count] = (struct heap_level){before, before.bytes, 0};
	}
	struct heap_level *last = &levels->items[levels->count - 1];

	last->held = held;
	last->highest = MAX(last->highest, held.bytes);
	last->allocations += allocations;
}
