#pragma once

#include "host/exports/export.h"
#include "host/layouts/twr_writer.h"
#include "host/model/replay.h"

struct waiting_sample {
	size_t offset, size;
	unsigned cpu;
	struct sample_shape shape;
};

/* One target's part of the new recording. Its times are on the common clock. */
struct target_copy {
	struct twr_writer *writer;
	struct analysis *analysis;
	const struct target *target;
	unsigned number;
	bool resolved;

	struct map formats;	/* those written, by id */
	struct map perf_events; /* of tw_PerfEvent, by event index and whether it adds a stack */
	uint32_t perf_event_count;
	struct map page_builders; /* by buffer and CPU */
	struct replay replay;
	size_t files_written;
	uint64_t start;
	uint64_t hotplug_until; /* the time of the last CpuState written */
	struct buffer scratch;

	/* Samples wait for the next mark, so that new names and maps do not break up their frames.
	 */
	struct buffer sample_bytes;
	VECTOR(struct waiting_sample) samples;

	struct map frame_numbers; /* index + 1, by frame id */
	struct map stack_numbers; /* index + 1, by stack id and end */
};

/* descriptions.c */
void copy_write(struct target_copy *copy, tw_Message *message, struct bytes data);
void copy_describe_target(struct target_copy *copy, uint64_t start);
/* Says which CPUs came and went up to this time. */
void copy_hotplug(struct target_copy *copy, uint64_t until);
void copy_describe_format(struct target_copy *copy, const struct format *format,
			  const struct event *event);
const tw_PerfEvent *copy_describe_perf_event(struct target_copy *copy, const struct event *event,
					     bool adds_stack);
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

/* samples.c */
void copy_sample(struct target_copy *copy, const struct record *record, struct stack stack);
void copy_counters(struct target_copy *copy, const struct record *record);
void copy_flush_samples(struct target_copy *copy);
