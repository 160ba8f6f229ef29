/* What has been written so far of one target of the new recording. */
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
	tw_PerfEvent second_dumps; /* has no attr until one is needed */
	struct map page_builders;  /* by buffer and CPU */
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
