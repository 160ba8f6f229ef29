#include "agent/perf/sizes.h"

#include <sys/resource.h>

#include "common/util.h"

enum {
	LARGEST_DUMP = 65528,
	/* The kernel takes a dump's full size from the ring, however little of it the stack fills.
	 */
	RING_LASTS_MS = 60,
	/* For an event that is not sampled at a frequency, and may come in bursts. */
	ASSUMED_RATE = 8000,
};

static size_t usable_size(const struct scope *scope, size_t size)
{
	struct rlimit lockable;

	/* So that the first CPU's ring does not take all that a user may lock. */
	if (geteuid() != 0 && getrlimit(RLIMIT_MEMLOCK, &lockable) == 0)
		size = (size_t)MIN(
			size, MAX(256 * KIB, lockable.rlim_cur / 2 /
						     (rlim_t)MAX(cpuset_count(&scope->online), 1)));
	return ring_round_size(MIN(size, scope_affordable_buffer(scope)));
}

void sizes_choose(struct event_set *set)
{
	const struct scope *scope = set->scope;
	struct event *end = set->events + set->event_count;
	uint64_t size = scope->buffer_size, rate = 0;
	bool deep = false;

	for (const struct event *event = set->events; event < end; event++) {
		const tw_PerfAttr *attr = &event->about.attr;

		deep |= attr->may_dump_more;
		if (attr->sample_stack_user && !event->fallback && !event->crashes)
			rate += attr->flags & ATTR_FREQ ? attr->sample_period : ASSUMED_RATE;
	}
	set->ring_sizes[RING_TRACKING] = MAX(usable_size(scope, (size_t)size) / 8, 128 * KIB);
	if (deep && !scope->start->buffer_size)
		size = MAX(size, MIN(scope->target.memory / 16 /
					     (uint64_t)MAX(cpuset_count(&scope->online), 1),
				     8 * MIB));
	set->ring_sizes[RING_SAMPLES] = usable_size(scope, (size_t)size);
	uint64_t room = set->ring_sizes[RING_SAMPLES] / MAX(rate * RING_LASTS_MS / 1000, 1);

	for (struct event *event = set->events; event < end; event++) {
		tw_PerfAttr *attr = &event->about.attr;

		if (attr->may_dump_more)
			attr->sample_stack_user = (uint32_t)MAX(attr->sample_stack_user,
								MIN(room / 8 * 8, LARGEST_DUMP));
		attr->may_dump_more = false;
		if (event->crashes)
			attr->sample_stack_user = (uint32_t)MIN(attr->sample_stack_user,
								set->ring_sizes[RING_SAMPLES] / 4);
	}
}
