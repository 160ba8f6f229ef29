/* Writes what the new recording's records refer to: the target, its events, clocks and files. */
#pragma once

#include "host/exports/twr/copy.h"

void copy_write(struct target_copy *copy, tw_Message *message, struct bytes data);
void copy_describe_target(struct target_copy *copy, uint64_t start);
/* Says which CPUs came and went up to this time. */
void copy_hotplug(struct target_copy *copy, uint64_t until);
void copy_describe_format(struct target_copy *copy, const struct format *format,
			  const struct event *event);
const tw_PerfEvent *copy_describe_perf_event(struct target_copy *copy, const struct event *event,
					     bool adds_stack);
const tw_PerfEvent *copy_describe_second_dumps(struct target_copy *copy);
/* Says how the wall clock stepped and drifted, from the copy's start up to this time. */
void copy_wall_clock(struct target_copy *copy, uint64_t until);
/* Once all records are written, since they show what is needed. */
void copy_kernel_files(struct target_copy *copy);

static inline uint64_t copy_perf_key(const struct event *event, bool adds_stack)
{
	return (uint64_t)event->index << 1 | adds_stack;
}

static inline uint64_t copy_perf_id(const tw_PerfEvent *perf)
{
	return perf->index + (uint64_t)REPLAY_TRACKING_ID;
}
